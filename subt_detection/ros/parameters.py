"""This module offers the settings as ROS parameters."""

from collections.abc import Callable
from dataclasses import fields

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from subt_detection.errors import InputError
from subt_detection.settings import Settings, settings_from


def declare_settings(node: Node) -> Settings:
    """Checks the parameters that the node was started with, and declares every setting.

    The node must have declared its overrides automatically: that is how a misspelt one comes to light.
    """
    given = _values(node)
    settings = settings_from(given)
    for field in fields(settings):
        if field.name in given:
            node.undeclare_parameter(field.name)
        value, live = getattr(settings, field.name), field.metadata["live"]
        # The settings check the types themselves, and unlike ROS, take 6 for 6.0.
        descriptor = ParameterDescriptor(description=field.metadata["doc"], read_only=not live, dynamic_typing=live)
        node.declare_parameter(
            field.name, list(value) if isinstance(value, tuple) else value, descriptor, ignore_override=True
        )
    return settings


def on_change(node: Node, apply: Callable[[Settings], None]) -> None:
    """Applies each change once it is checked with all the other settings, or refuses it with the reason."""

    def check(changes: list[Parameter]) -> SetParametersResult:
        try:
            apply(settings_from(_values(node) | {one.name: _plain(one) for one in changes}))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def _values(node: Node) -> dict[str, object]:
    return {name: _plain(parameter) for name, parameter in node.get_parameters_by_prefix("").items()}


def _plain(parameter: Parameter) -> object:
    """Returns the parameter's value. A list of numbers comes over the wire as an `array`."""
    return parameter.value.tolist() if hasattr(parameter.value, "tolist") else parameter.value
