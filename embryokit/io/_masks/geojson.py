"""QuPath's GeoJSON files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .names import Legend, clean
from .shapes import Polygon, Shape, Size, inside_outlines


def is_geojson(record: Any) -> bool:
    first = record[0] if isinstance(record, list) and record else record
    return isinstance(first, dict) and first.get("type") in ("FeatureCollection", "Feature")


def geojson_shapes(record: Any, size: Size, legend: Legend, unnamed: str) -> Iterator[Shape]:
    """Yield the areas, labelled by their class, or else their name, or else ``unnamed``."""
    for feature in record if isinstance(record, list) else record.get("features", [record]):
        properties, geometry = feature.get("properties") or {}, feature.get("geometry") or {}
        label = legend.without_number(clean(_name_of(properties))) or unnamed
        kind, points = geometry.get("type"), geometry.get("coordinates", [])
        is_mark = kind in (None, "Point", "MultiPoint") or (
            kind == "LineString" and len(points) < 3
        )
        if kind in ("Polygon", "MultiPolygon"):
            polygons = [points] if kind == "Polygon" else points
            rings = [np.array(ring, float)[:, :2] for polygon in polygons for ring in polygon]
            shape = Shape.of(label, inside_outlines(rings, size))
            if not (shape.area or legend.drops(label)):
                raise ValueError(f"{label!r} covers no pixel. Draw an area within the image")
            yield shape
        elif not (is_mark or legend.drops(label)):
            raise ValueError(f"{label!r} is a {kind}, which encloses nothing. Draw a polygon")
        yield from geojson_shapes(properties.get("childObjects", []), size, legend, unnamed)


def encode_geojson(polygons: Sequence[Polygon], colours: Mapping[str, Sequence[int]]) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [np.r_[points, points[:1]].tolist()]},
            "properties": {
                "objectType": "annotation",
                "classification": {"name": label, "color": colours[label]},
            },
        }
        for label, points in polygons
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _name_of(properties: dict[str, Any]) -> str:
    kind = properties.get("classification")
    if isinstance(kind, dict):
        kind = kind.get("name") or " ".join(kind.get("names", ()))
    return str(kind or properties.get("name") or "")
