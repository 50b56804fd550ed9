"""This package makes things that are no artifacts, in families. Each maps its generators to how common they are."""

from subt_detection.simulation.clutter.equipment import EQUIPMENT, FIXTURES
from subt_detection.simulation.clutter.furniture import FURNITURE, OFFICE
from subt_detection.simulation.clutter.litter import LITTER
from subt_detection.simulation.clutter.nature import PLANTS, STONES
from subt_detection.simulation.clutter.soft import SOFT
from subt_detection.simulation.clutter.street import STREET

FAMILIES = {
    "equipment": EQUIPMENT,
    "fixtures": FIXTURES,
    "furniture": FURNITURE,
    "litter": LITTER,
    "office": OFFICE,
    "plants": PLANTS,
    "soft": SOFT,
    "stones": STONES,
    "street": STREET,
}
