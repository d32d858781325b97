"""Unity's serialized objects."""

from fsmr.loaders.format import Format

FORMATS = (Format("unity", "unity.loader", libraries=("yaml",), offered_for=("asset", "prefab", "unity")),)
