"""The cattle pipeline as one would first build it: one record at a time, through filterpy, River and numpy.

It has the same stages, gaits, lags, kinds of feature and number of particles, and stores every row in SQLite. It does
less than Ethostream: nothing about late records, no checkpoints, no fitting, no patterns, and only the simplest alerts.

Run with `python -m benchmarks.plain_pipeline FIXES LABELS FOLDER`.
"""

import csv
import math
import sqlite3
import sys
from collections import defaultdict, deque
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filterpy.kalman import IMMEstimator, KalmanFilter, rts_smoother
from filterpy.monte_carlo import systematic_resample
from river import linear_model, optim, preprocessing

TABLES = {
    "fixes": "animal, time, lon, lat",
    "positions": "animal, time, lon, lat, radius95_m, outlier",
    "behaviour": "animal, start, end, p_walking, p_foraging, p_resting",
    "states": "animal, start, p_directed, p_resident, p_inactive, lon, lat",
    "spots": "animal, start, end, lon, lat",
    "hours": "animal, start, active_h",
    "alerts": "animal, kind, opened",
}
ROWS_A_COMMIT = 10_000
M_A_DEGREE, M_PER_HDOP = 111_195.0, 4.0
BEHAVIOURS = ("walking", "foraging", "resting")
# Speed in m/s, memory in seconds, and share of the time.
GAITS = np.array([(0.005, 600, 0.40), (0.08, 120, 0.55), (0.6, 180, 0.05)])
BOUT_S, LAG_FIXES, WILD_SPEED_M_S = 1200, 6, 5.0
WINDOWS_S, SIDES_S, RADII_M, LOOK_S = ((90, 90), (240, 240), (600, 600), (1800, 600)), (180, 600), (5, 12, 30), 1800
STEP_S, PARTICLES, FIXES_A_STEP, LAG_STEPS = 900, 44, 4, 2
PERSISTENCE, PROCESS_M, DIRECTED_CHANCE = np.array([(0.6, 0.2, 0.0), (180, 35, 5), (0.5, 0.1, 0.1)])
STAY_RADIUS_M, SHORTEST_STAY_S = 50, 2400
STILL_RADIUS_M, LONGEST_STILL_S, LONGEST_SILENCE_S = 35, 15 * 3600, 6 * 3600


class PlainFix(NamedTuple):
    time: float
    place: np.ndarray
    """Metres east and north of the animal's first fix."""
    error_m: float


class PlainSmoother:
    """One Kalman filter a gait, mixed, and a backward pass over the last few fixes."""

    def __init__(self, first: PlainFix) -> None:
        self.filters = [KalmanFilter(4, 2) for _ in GAITS]
        for each in self.filters:
            each.H, each.P = np.eye(2, 4), np.diag([1e4, 1e4, 1, 1])
        stays = math.exp(-60 / BOUT_S)
        self.mixture = IMMEstimator(self.filters, GAITS[:, 2], stays * np.eye(3) + (1 - stays) * GAITS[:, 2])
        self.last, self.seconds, self.pending = first, None, deque()

    def take(self, fix: PlainFix) -> tuple[PlainFix, np.ndarray, float, bool] | None:
        if (seconds := max(fix.time - self.last.time, 1)) != self.seconds:
            self._set_step(seconds)
        self.mixture.predict()
        wild = math.dist(fix.place, self.mixture.x[:2, 0]) > WILD_SPEED_M_S * seconds + 6 * fix.error_m
        for each in self.filters:
            each.R = np.eye(2) * (1e8 if wild else fix.error_m**2)
        self.mixture.update(fix.place)
        likeliest, self.last = self.filters[np.argmax(self.mixture.mu)], fix
        self.pending.append((fix, wild, self.mixture.x.copy(), self.mixture.P.copy(), likeliest.F, likeliest.Q))
        if len(self.pending) <= LAG_FIXES:
            return None
        _, _, means, covariances, moves, noises = zip(*self.pending, strict=True)
        later_moves, later_noises = [*moves[1:], moves[-1]], [*noises[1:], noises[-1]]
        means, covariances, *_ = rts_smoother(np.array(means), np.array(covariances), later_moves, later_noises)
        oldest, wild, *_ = self.pending.popleft()
        return oldest, means[0][:2, 0], 2.45 * math.sqrt(abs(covariances[0][0, 0])), wild

    def _set_step(self, seconds: float) -> None:
        self.seconds = seconds
        for each, (speed, memory, _) in zip(self.filters, GAITS, strict=True):
            lost = -math.expm1(-seconds / memory)
            spread, shared = memory**2 * (2 * (seconds / memory - lost) - lost**2), memory * lost**2
            each.F = np.kron([[1, memory * lost], [0, 1 - lost]], np.eye(2))
            each.Q = speed**2 * np.kron([[spread, shared], [shared, lost * (2 - lost)]], np.eye(2))


class Describer:
    """The features of the interval that lies half an hour back."""

    def __init__(self) -> None:
        self.fixes, self.rows, self.next = [], [], 0

    def take(self, fix: PlainFix, smoothed: np.ndarray) -> tuple[PlainFix, float, dict[str, float]] | None:
        self.fixes.append(fix)
        self.rows.append((fix.time, *fix.place, *smoothed))
        if len(self.rows) < self.next + 2 or fix.time - self.rows[self.next + 1][0] < LOOK_S:
            return None
        while self.rows[self.next][0] - self.rows[0][0] > LOOK_S:
            del self.fixes[0], self.rows[0]
            self.next -= 1
        self.next += 1
        return self.fixes[self.next - 1], self.rows[self.next][0], self._features(np.array(self.rows), self.next - 1)

    @staticmethod
    def _features(rows: np.ndarray, at: int) -> dict[str, float]:
        times, raw, smooth = rows[:, 0], rows[:, 1:3], rows[:, 3:]
        raw_steps, steps = (np.hypot(*np.diff(each, axis=0).T) for each in (raw, smooth))

        def around(back: float, ahead: float) -> tuple[int, int, float]:
            first, stop = times.searchsorted(times[at] - back), times.searchsorted(times[at + 1] + ahead, "right")
            return first, stop, (times[stop - 1] - times[first]) / 60

        found = {"step": raw_steps[at]}
        for window in WINDOWS_S:
            first, stop, minutes = around(*window)
            own, half = raw[first:stop], (stop - first) // 2
            found[f"raw {window}"] = raw_steps[first : stop - 1].sum() / minutes
            found[f"path {window}"] = steps[first : stop - 1].sum() / minutes
            found[f"net {window}"] = math.dist(smooth[first], smooth[stop - 1]) / minutes
            found[f"gyration {window}"] = math.sqrt(own.var(axis=0).sum())
            found[f"shift {window}"] = math.dist(np.median(own[:half], axis=0), np.median(own[-half:], axis=0))
        for window in (each for seconds in SIDES_S for each in ((seconds, 0), (0, seconds))):
            first, stop, minutes = around(*window)
            found[f"net {window}"] = math.dist(smooth[first], smooth[stop - 1]) / minutes
        squares = ((raw - smooth[at]) ** 2).sum(axis=1)
        for radius in RADII_M:
            near = (radius**2 / (radius**2 + squares)) ** 2
            found[f"near before {radius}"], found[f"near after {radius}"] = near[: at + 1].mean(), near[at + 1 :].mean()
        angle = 2 * math.pi * times[at] / 86_400
        return {name: math.log(value + 0.1) for name, value in found.items()} | {
            "sin": math.sin(angle),
            "cos": math.cos(angle),
        }


class PlainTracker:
    """A Rao-Blackwellised particle filter, with all particles in arrays. Both axes share a covariance."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.step, self.fixes, self.resting = rng, None, [], []
        self.states, self.weights = np.zeros((PARTICLES, LAG_STEPS + 1), int), np.full(PARTICLES, 1 / PARTICLES)
        self.means, self.covariances = np.zeros((PARTICLES, 2, 2)), np.tile(1e4 * np.eye(2), (PARTICLES, 1, 1))

    def take(self, fix: PlainFix, p_resting: float) -> tuple[float, np.ndarray, np.ndarray] | None:
        closed = self._close() if self.fixes and fix.time // STEP_S != self.step else None
        self.step = fix.time // STEP_S
        self.fixes.append(fix)
        self.resting.append(p_resting)
        return closed

    def _close(self) -> tuple[float, np.ndarray, np.ndarray]:
        resting, directed = self.rng.random((2, PARTICLES)) < [
            [np.mean(self.resting)] * PARTICLES,
            DIRECTED_CHANCE[self.states[:, -1]],
        ]
        states = np.where(resting, 2, np.where(directed, 0, 1))
        self.states = np.column_stack([self.states[:, 1:], states])
        moves = np.zeros((PARTICLES, 2, 2))
        moves[:, 0, 0], moves[:, :, 1] = 1, PERSISTENCE[states, None]
        self.means = moves @ self.means
        self.covariances = moves @ self.covariances @ moves.transpose(0, 2, 1) + PROCESS_M[states, None, None] ** 2
        for fix in self.fixes[:: -(-len(self.fixes) // FIXES_A_STEP)]:
            self._observe(fix)
        self.fixes, self.resting = [], []
        chances = np.bincount(self.states[:, 0], self.weights, 3)
        return (self.step - LAG_STEPS) * STEP_S, chances, self.weights @ self.means[:, 0]

    def _observe(self, fix: PlainFix) -> None:
        gauge = np.array([1, fix.time % STEP_S / STEP_S - 1])
        residuals, cross = fix.place - gauge @ self.means, self.covariances @ gauge
        variances = cross @ gauge + fix.error_m**2 + 64
        self.weights *= (1 + (residuals**2).sum(axis=1) / (4 * variances)) ** -3 / variances
        self.weights /= self.weights.sum()
        gains = cross / variances[:, None]
        self.means += gains[:, :, None] * residuals[:, None]
        self.covariances -= gains[:, :, None] * cross[:, None]
        if self.weights @ self.weights > 2 / PARTICLES:
            kept = systematic_resample(self.weights)
            self.states, self.means, self.covariances = self.states[kept], self.means[kept], self.covariances[kept]
            self.weights = np.full(PARTICLES, 1 / PARTICLES)


class Animal:
    def __init__(self, name: str, lon: float, lat: float, first: PlainFix, rng: np.random.Generator) -> None:
        self.name, self.origin = name, np.array([lon, lat])
        self.scale = M_A_DEGREE * np.array([math.cos(math.radians(lat)), 1])
        self.smoother, self.describer, self.tracker = PlainSmoother(first), Describer(), PlainTracker(rng)
        self.heard, self.still, self.stay, self.hour, self.active_s = first.time, first, [], None, 0.0

    def degrees(self, place: np.ndarray) -> list[float]:
        return (self.origin + place / self.scale).tolist()


class PlainPipeline:
    def __init__(self, db: sqlite3.Connection, labels: dict[str, deque[tuple[float, str]]]) -> None:
        self.db, self.labels, self.rng = db, labels, np.random.default_rng(0)
        self.animals: dict[str, Animal] = {}
        self.classifier = preprocessing.StandardScaler() | linear_model.SoftmaxRegression(optim.AdaGrad(0.06))
        for table, columns in TABLES.items():
            db.execute(f"CREATE TABLE {table} ({columns}, PRIMARY KEY ({', '.join(columns.split(', ')[:3])}))")

    def take(self, row: dict[str, str]) -> None:
        name, time, lon, lat = row["animal"], seconds_of(row["time"]), float(row["lon"]), float(row["lat"])
        error_m = M_PER_HDOP * float(row["hdop"])
        if name not in self.animals:
            self.animals[name] = Animal(name, lon, lat, PlainFix(time, np.zeros(2), error_m), self.rng)
        animal = self.animals[name]
        fix = PlainFix(time, ((lon, lat) - animal.origin) * animal.scale, error_m)
        self._store("fixes", name, time, lon, lat)
        self._watch(animal, fix)
        if smoothed := animal.smoother.take(fix):
            fix, place, radius_m, wild = smoothed
            self._store("positions", name, fix.time, *animal.degrees(place), radius_m, wild)
            if not wild:
                self._find_spots(animal, fix.time, place)
                if described := animal.describer.take(fix, place):
                    self._classify(animal, *described)

    def _watch(self, animal: Animal, fix: PlainFix) -> None:
        if fix.time - animal.heard > LONGEST_SILENCE_S:
            self._store("alerts", animal.name, "silent", animal.heard + LONGEST_SILENCE_S)
        if math.dist(fix.place, animal.still.place) > STILL_RADIUS_M:
            animal.still = fix
        elif animal.heard <= animal.still.time + LONGEST_STILL_S < fix.time:
            self._store("alerts", animal.name, "immobile", fix.time)
        animal.heard = fix.time

    def _find_spots(self, animal: Animal, time: float, place: np.ndarray) -> None:
        if animal.stay and math.dist(place, animal.stay[0][1]) > STAY_RADIUS_M:
            times, places = zip(*animal.stay, strict=True)
            if times[-1] - times[0] >= SHORTEST_STAY_S:
                self._store("spots", animal.name, times[0], times[-1], *animal.degrees(np.mean(places, axis=0)))
            animal.stay = []
        animal.stay.append((time, place))

    def _classify(self, animal: Animal, fix: PlainFix, end: float, features: dict[str, float]) -> None:
        said, labels = self.classifier.predict_proba_one(features), self.labels[animal.name]
        chances = [said.get(behaviour, 0.0) for behaviour in BEHAVIOURS]
        self._store("behaviour", animal.name, fix.time, end, *chances)
        while labels and labels[0][0] < end:
            time, behaviour = labels.popleft()
            if time >= fix.time:
                self.classifier.learn_one(features, behaviour)

        if (hour := fix.time // 3600 * 3600) != animal.hour:
            if animal.hour:
                self._store("hours", animal.name, animal.hour, animal.active_s / 3600)
            animal.hour, animal.active_s = hour, 0.0
        animal.active_s += (end - fix.time) * (1 - chances[2])
        if step := animal.tracker.take(fix, chances[2]):
            self._store("states", animal.name, step[0], *step[1].tolist(), *animal.degrees(step[2]))

    def _store(self, table: str, *values: object) -> None:
        self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(values))})", values)
        if self.db.total_changes % ROWS_A_COMMIT == 0:
            self.db.commit()


def seconds_of(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def main(fixes: Path, labels: Path, folder: Path) -> None:
    """Each animal's records must be in the order of time."""
    seen = defaultdict(deque)
    with labels.open() as file:
        for row in csv.DictReader(file):
            seen[row["animal"]].append((seconds_of(row["start"]), row["behaviour"]))
    folder.mkdir()
    with closing(sqlite3.connect(folder / "store.db")) as db, fixes.open() as file:
        db.execute("PRAGMA synchronous=OFF")
        pipeline = PlainPipeline(db, seen)
        for row in csv.DictReader(file):
            pipeline.take(row)
        db.commit()
        for table, columns in TABLES.items():
            with (folder / f"{table}.csv").open("w", newline="") as out:
                csv.writer(out).writerows([columns.split(", "), *db.execute(f"SELECT * FROM {table}")])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
