"""This file launches the node, with a bag and RViz if asked. An argument not given leaves the parameter file alone."""

import os
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from subt_detection.paths import new_run_name
from subt_detection.ros.fastdds import profile_environment

PACKAGE = "subt_detection"
CONFIG = Path(get_package_share_directory(PACKAGE), "config")
TEXT_PARAMETERS = {
    "lidar_model": "a shipped model's name, or an .onnx file",
    "rgbd_model": "the same, for the cameras",
    "fixed_frame": "the level, smooth frame in which sweeps are joined",
    "map_frame": "the frame of the finds, whenever TF has it",
    "base_frame": "the frame of the robot's body",
    "sensor_frame": "the LiDAR's own frame, for clouds that arrive in another",
    "rgbd_sensor_frame": "the same, for the camera",
    "odometry_topic": "a nav_msgs/Odometry topic, for poses where TF has none",
    "path_topic": "SLAM's corrected nav_msgs/Path, which moves the finds after a loop closure",
    "finds_dir": "where the finds are saved",
    "run_name": "an earlier run, to take up its finds; by default, a new one",
    "device": "auto, cpu or cuda",
}


def generate_launch_description() -> LaunchDescription:
    arguments = {
        "params_file": (str(CONFIG / "detection.yaml"), "the node's parameter file"),
        "namespace": ("", "of the node and of its topics"),
        "lidar_topics": ("", "the LiDARs' topics, separated by commas, or none"),
        "rgbd_topics": ("", "the same, for the depth cameras' images or clouds"),
        "image_topics": ("", "the same, for colour or thermal images, from which each find keeps a picture"),
        **{name: ("", description) for name, description in TEXT_PARAMETERS.items()},
        "lidar_odometry": ("", "true: KISS-ICP gives poses where TF and the odometry topic have none"),
        "namespaced_tf": ("false", "whether tf and tf_static are in the namespace too, as with Nav2's several robots"),
        "use_sim_time": ("", "true or false; true where a bag is played"),
        "bag": ("", "a ROS 1 or ROS 2 bag to play once the node is ready"),
        "rviz": ("false", "whether to start RViz"),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=processes)])


def processes(context: LaunchContext) -> list[Action]:
    """Returns the processes to start. What is missing is refused first: a later error would orphan the node."""
    given = context.launch_configurations
    namespace = "/" + given["namespace"].strip("/")
    params_file = Path(given["params_file"]).expanduser()
    bag = Path(given["bag"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start the node on its defaults.
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    if not bag.exists():
        raise FileNotFoundError(f"bag {bag} does not exist")
    if IfCondition(given["rviz"]).evaluate(context) and "rviz2" not in get_packages_with_prefixes():
        raise FileNotFoundError("rviz2 is not installed; install it, or give rviz:=false")

    clock = {}
    if given["use_sim_time"] or given["bag"]:
        clock["use_sim_time"] = IfCondition(given["use_sim_time"] or "true").evaluate(context)
    overrides: dict[str, Any] = {
        name: ParameterValue(given[name], value_type=str) for name in TEXT_PARAMETERS if given[name]
    }
    overrides.setdefault("run_name", ParameterValue(new_run_name(), value_type=str))
    if given["lidar_odometry"]:
        overrides["lidar_odometry"] = IfCondition(given["lidar_odometry"]).evaluate(context)
    for name in ("lidar_topics", "rgbd_topics", "image_topics"):
        if given[name]:
            overrides[name] = [topic.strip(" '\"") for topic in given[name].strip("[] ").split(",")]

    profile = profile_environment(os.environ, CONFIG)
    tf = [("/tf", "tf"), ("/tf_static", "tf_static")] if IfCondition(given["namespaced_tf"]).evaluate(context) else []
    shown_frame = given["fixed_frame"] or ("lidar_odom" if overrides.get("lidar_odometry") else "")

    detector = Node(
        package=PACKAGE,
        executable="detector_node",
        name=PACKAGE,
        namespace=namespace,
        parameters=[str(params_file), overrides | clock],
        remappings=tf,
        additional_env=profile,
        output="screen",
        respawn=True,
        respawn_delay=1.0,
        on_exit=end_unless_crashed,
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(CONFIG / "detection.rviz"), *(["-f", shown_frame] if shown_frame else [])],
        parameters=[clock],
        remappings=tf,
        condition=IfCondition(given["rviz"]),
    )
    command = [ExecutableInPackage("subt-detection", PACKAGE), "play", "--wait", str(bag)]
    player = ExecuteProcess(cmd=command, additional_env=profile, output="screen")
    return [detector, rviz, *([player] if given["bag"] else [])]


def end_unless_crashed(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """Returns a shutdown if the node was asked to stop (0) or has wrong settings (1), which no respawn mends."""
    return [Shutdown()] if event.returncode in (0, 1) and not context.is_shutdown else []
