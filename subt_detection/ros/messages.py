"""This module finds ROS's message classes by their type names."""

from functools import cache
from importlib import import_module
from typing import Any

from subt_detection.errors import InputError
from subt_detection.messages.builder import MessageBuilder


@cache
def message_class(type_name: str) -> Any:
    """Returns the class of a type such as `std_msgs/msg/Header`, or raises InputError if it is not installed."""
    package, _, name = type_name.partition("/msg/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"the type {type_name} is not installed") from error


messages = MessageBuilder(message_class)
