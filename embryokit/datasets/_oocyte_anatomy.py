"""The traits and the shapes of one simulated oocyte. Lengths are in micrometres."""

from dataclasses import dataclass

import numpy as np

from .._imaging.polar import Outline, directions
from ._drawing import N_ANGLES, ripple

USUAL_RADIUS = 56.0
MATURITY_SHARES = {"MII": 0.52, "MI": 0.12, "GV": 0.13, "DYS": 0.12, "DEG": 0.11}

_LOG_ODDS = {"MII": 2.7, "MI": -0.9, "GV": -1.9, "DYS": 0.9, "DEG": -2.7}
_POLAR_BODIES = ("none", "first_polar_body", "fragmented_polar_body", "multiple_polar_bodies")
# A mature oocyte shows no polar body when that lies above or below the plane of focus.
_POLAR_BODY_SHARES = {
    "MII": (0.08, 0.58, 0.26, 0.08),
    "MI": (1, 0, 0, 0),
    "GV": (1, 0, 0, 0),
    "DYS": (0.1, 0.15, 0.2, 0.55),
    "DEG": (0.5, 0.15, 0.35, 0),
}


@dataclass(frozen=True)
class Traits:
    maturity: str
    viable: int
    p_viable: float
    cytoplasm: str
    polar_body: str
    n_vacuoles: int
    ser_cluster: bool
    granular_area: bool
    cumulus_share: float
    radius_um: float
    elongation: float
    space_um: float
    zona_um: float


def draw_traits(maturity: str, rng: np.random.Generator) -> Traits:
    is_odd, is_dead = maturity == "DYS", maturity == "DEG"
    granular = not is_dead and rng.random() < 0.3
    polar_body = str(rng.choice(_POLAR_BODIES, p=_POLAR_BODY_SHARES[maturity]))
    n_vacuoles = int(rng.integers(1, 4) * (rng.random() < (0.5 if is_odd else 0.16)))
    ser = not is_dead and maturity != "GV" and rng.random() < (0.45 if is_odd else 0.13)
    area = not is_dead and not granular and rng.random() < 0.3
    elongation = rng.uniform(0.05, 0.16) if is_odd else abs(rng.normal(0, 0.025))
    space = rng.uniform(*{"GV": (1.5, 4), "DYS": (6, 12), "DEG": (7, 13)}.get(maturity, (3, 8)))
    zona = rng.uniform(12, 21)
    log_odds = (
        _LOG_ODDS[maturity]
        - 1.2 * granular
        - 1.0 * area
        - 0.9 * ser
        - 0.5 * n_vacuoles
        - 0.8 * (polar_body in _POLAR_BODIES[2:])
        - 8 * (elongation - 0.02)
        - 0.2 * (space - 5.5)
        - 0.12 * (zona - 16.5)
    )
    p_viable = 1 / (1 + np.exp(-log_odds))
    texture = "dark" if is_dead else "granular" if granular else "clear"
    return Traits(
        maturity=maturity,
        viable=int(rng.random() < p_viable),
        p_viable=p_viable,
        cytoplasm=f"{texture}_cytoplasm",
        polar_body=polar_body,
        n_vacuoles=n_vacuoles,
        ser_cluster=ser,
        granular_area=area,
        cumulus_share=rng.uniform(0.04, 0.4) * (rng.random() < 0.55),
        radius_um=USUAL_RADIUS * rng.normal(0.88 if is_dead else 1, 0.03),
        elongation=elongation,
        space_um=space,
        zona_um=zona,
    )


class Anatomy:
    """An oocyte's structures as outlines around the origin, in the order in which to paint them."""

    def __init__(self, traits: Traits, rng: np.random.Generator, enclosed: bool = False) -> None:
        self.traits, self.rng, self.enclosed = traits, rng, enclosed
        self.turn = np.arange(N_ANGLES) * (2 * np.pi / N_ANGLES)
        oval = 1 + traits.elongation * np.cos(2 * (self.turn - rng.uniform(0, np.pi)))
        wall = (traits.radius_um + traits.space_um) * oval * ripple({3: 0.005}, rng)
        self.wall = Outline(np.zeros(2), wall)
        self.zona = self.wall.with_radii(wall + traits.zona_um * ripple({1: 0.1, 2: 0.06}, rng))

        pole = int(rng.integers(N_ANGLES))
        bodies = self._polar_bodies(pole)
        roughness = 0.016 if traits.maturity == "DEG" else 0.003
        radii = traits.radius_um * oval * ripple(dict.fromkeys(range(2, 8), roughness), rng)
        centre = -directions(N_ANGLES)[pole] * traits.space_um * rng.uniform(0.3, 0.9)
        cell = Outline(centre, radii).within(self.wall.with_radii(wall - 0.7))
        self.cytoplasm = self._dent(cell, bodies)
        self.nucleolus: Outline | None = None
        self.parts = [
            *(("cumulus", cell) for cell in self._cumulus()),
            ("zona", self.zona),
            ("perivitelline_space", self.wall),
            (traits.cytoplasm, self.cytoplasm),
            *self._inclusions(),
            *((traits.polar_body, body.within(self.wall)) for body in bodies),
        ]

    def _blob(self, centre: np.ndarray, radius: float, roughness: float = 0.05) -> Outline:
        waves = {2: roughness, 3: roughness / 2, 5: roughness / 4}
        return Outline(centre, radius * ripple(waves, self.rng))

    def _polar_bodies(self, pole: int) -> list[Outline]:
        rng, kind = self.rng, self.traits.polar_body
        if kind == "none":
            return []
        if kind == "fragmented_polar_body":
            count = int(rng.integers(3, 7))
            steps = (np.arange(count) - count // 2) * 2
            sizes = rng.uniform(2.6, 4.4, count)
            depths = sizes + 3.5 * (np.arange(count) % 2)
        else:
            count = 1 if kind == "first_polar_body" else int(rng.integers(2, 4))
            steps = (np.arange(count) - count // 2) * rng.integers(10, 15)
            sizes = depths = rng.uniform(5.2, 7.5, count)
        bodies = []
        for step, size, depth in zip((pole + steps) % N_ANGLES, sizes, depths, strict=True):
            body = self._blob(directions(N_ANGLES)[step] * (self.wall.radii[step] - depth), size)
            squeezed = 1.15 - 0.2 * np.cos(2 * (self.turn - self.turn[step]))
            bodies.append(body.with_radii(body.radii * squeezed))
        return bodies

    def _dent(self, cell: Outline, bodies: list[Outline]) -> Outline:
        """Dent the cell where its polar bodies lie."""
        dent = np.zeros(N_ANGLES)
        for body in bodies:
            x, y = body.centre - cell.centre
            away = np.angle(np.exp(1j * (self.turn - np.arctan2(y, x))))
            overlap = cell.radii[np.abs(away).argmin()] - (np.hypot(x, y) - body.radii.min())
            dent = np.maximum(dent, 0.8 * overlap * np.exp(-((away / 0.5) ** 2)))
        return cell.with_radii(cell.radii - dent)

    def _inclusions(self) -> list[tuple[str, Outline]]:
        traits, rng, parts = self.traits, self.rng, []
        room = self.cytoplasm.radii.min()

        def place(name: str, radius: float, roughness: float, spread: float = 0.85) -> Outline:
            offset = directions(N_ANGLES)[rng.integers(N_ANGLES)] * np.sqrt(rng.random())
            centre = self.cytoplasm.centre + offset * spread * max(room - 1.2 * radius, 0)
            parts.append((name, self._blob(centre, radius, roughness)))
            return parts[-1][1]

        if traits.granular_area:
            place("granular_area", rng.uniform(17, 29), 0.14, spread=0.6)
        if traits.ser_cluster:
            place("ser_cluster", rng.uniform(8, 14), 0.12)
        for _ in range(traits.n_vacuoles):
            place("vacuole", rng.uniform(3.5, 10), 0.03)
        if traits.maturity == "GV":
            vesicle = place("germinal_vesicle", rng.uniform(13, 17), 0.025)
            self.nucleolus = self._blob(vesicle.centre + rng.uniform(-5, 5, 2), rng.uniform(3, 4.5))
        return parts

    def _cumulus(self) -> list[Outline]:
        rng = self.rng
        if self.enclosed:
            layers = rng.uniform(12, 45) * ripple({1: 0.3, 2: 0.25, 3: 0.15, 9: 0.07}, rng)
            return [self.zona.with_radii(self.zona.radii + np.maximum(layers, 4))]
        span = self.traits.cumulus_share * N_ANGLES
        start, cells = rng.integers(N_ANGLES), []
        for _ in range(round(0.7 * span)):
            step = int(start + span * rng.beta(1.6, 1.6)) % N_ANGLES
            distance = self.zona.radii[step] + 2 + min(rng.exponential(5), 16)
            radii = np.full(16, rng.uniform(3.2, 5.5))
            cells.append(Outline(directions(N_ANGLES)[step] * distance, radii))
        return cells
