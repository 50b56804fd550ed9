"""Which of our Fast DDS profiles a process should get, if any."""

from collections.abc import Mapping
from pathlib import Path

_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # before Fast DDS 3, and since
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")  # read from the working directory


def profile_environment(environment: Mapping[str, str], config: Path) -> dict[str, str]:
    """The variables to add; none where the user has a profile, transports or a middleware of their own."""
    configured = any(environment.get(name) for name in (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))
    middleware = environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if configured or "fastrtps" not in middleware or any(Path(name).exists() for name in _PROFILE_FILES):
        return {}
    # Humble adds its loopback transport to a profile's, so one that reached the network would undo the user's choice.
    name = "fastdds_localhost.xml" if environment.get("ROS_LOCALHOST_ONLY") == "1" else "fastdds.xml"
    return dict.fromkeys(_PROFILE_VARIABLES, str(config / name))
