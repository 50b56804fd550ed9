"""This module makes the recipes of the training tests."""

from subt_detection.training.recipe import decode_recipe


def recipe_with(**training):
    """Returns the recipe of a file with these keys under `training`."""
    return decode_recipe({"training": training})
