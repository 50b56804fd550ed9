"""This file plays the bundled, simulated bag into the node, and shows it in RViz."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from subt_detection.paths import DEMO_BAG


def generate_launch_description() -> LaunchDescription:
    detection = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detection.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("rviz", default_value="true", description="whether to start RViz"),
            IncludeLaunchDescription(detection, launch_arguments=[("bag", str(DEMO_BAG))]),
        ]
    )
