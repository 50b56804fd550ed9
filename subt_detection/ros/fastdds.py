"""This module chooses which of our Fast DDS profiles a process gets, if any."""

from collections.abc import Mapping
from pathlib import Path

_FAST_DDS_2_VARIABLE, _FAST_DDS_3_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_FAST_DDS_2_DISTROS = ("humble", "iron", "jazzy")
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # read from the working directory


def profile_environment(environment: Mapping[str, str], config: Path) -> dict[str, str]:
    """Returns the variables to add; none where the user has a profile, transports or a middleware of their own."""
    variables = [_FAST_DDS_2_VARIABLE, _FAST_DDS_3_VARIABLE]
    configured = any(environment.get(name) for name in (*variables, "FASTDDS_BUILTIN_TRANSPORTS"))
    middleware = environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if configured or "fastrtps" not in middleware or any(Path(name).exists() for name in _PROFILE_FILES):
        return {}
    # Humble adds its loopback transport to a profile's, so one that reached the network would undo the user's choice.
    name = "fastdds_localhost.xml" if environment.get("ROS_LOCALHOST_ONLY") == "1" else "fastdds.xml"
    if distro := environment.get("ROS_DISTRO"):  # Kilted warns at each start while the older variable is set.
        variables = [_FAST_DDS_2_VARIABLE if distro in _FAST_DDS_2_DISTROS else _FAST_DDS_3_VARIABLE]
    return dict.fromkeys(variables, str(config / name))
