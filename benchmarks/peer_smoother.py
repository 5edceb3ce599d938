"""MovingPandas' Kalman smoother, from one file of fixes to another. It is the peer that a user would pick."""

import sys

import movingpandas
import pandas


def main(fixes: str, out: str) -> None:
    table = pandas.read_csv(fixes)
    table["time"] = pandas.to_datetime(table["time"], format="ISO8601").dt.tz_localize(None)
    tracks = movingpandas.TrajectoryCollection(table, "animal", t="time", x="lon", y="lat", crs="EPSG:4326")
    smoothed = movingpandas.KalmanSmootherCV(tracks).smooth(process_noise_std=0.1, measurement_noise_std=10)
    points = smoothed.to_point_gdf()
    assert len(points) > 0.99 * len(table)
    points.get_coordinates().to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
