"""Write the example tables. All of their values are simulated.

sensors.csv        a rig of eight gas sensors, calibrated in batches against a known concentration
new_sensors.csv    later readings of that rig, to score; one is far outside the calibration
kiln_*.csv         two months of a kiln's log, as a spreadsheet exports it; its burner ages in between
beams.parquet      a noise-free simulation of a cantilever, with two outputs
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

FOLDER = Path(__file__).parent
SENSORS = 8
COATINGS = {"bare": 1.0, "ceramic": 0.85, "polymer": 0.7}


def sensor_readings(rows: int, first_day: str, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Each sensor saturates with the gas and drifts with the heat, so the rows lie near a curved surface."""
    rig = np.random.default_rng(0)
    half_points, heat_slopes = np.geomspace(15, 400, SENSORS), rig.uniform(-0.012, 0.012, SENSORS)
    batch = np.arange(rows) // 20
    gas, heat = random.uniform(5, 200, rows), random.uniform(10, 45, rows)
    coating = random.choice(list(COATINGS), rows)
    reaching = gas * np.array([COATINGS[name] for name in coating])
    volts = (
        5 * reaching[:, None] / (reaching[:, None] + half_points) * np.exp(np.outer(heat - 25, heat_slopes))
    )
    volts += random.normal(0, 0.02, (batch[-1] + 1, SENSORS))[batch] + random.normal(0, 0.04, volts.shape)
    return {
        "reading_id": np.arange(1, rows + 1),
        "day": np.datetime64(first_day) + batch,
        "coating": coating,
        "temperature": heat.round(1),
        **{f"sensor_{at + 1}": column.round(3) for at, column in enumerate(volts.T)},
        "concentration": gas.round(1),
    }


def cantilevers(rows: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    length, width = random.uniform(0.5, 2, rows), random.uniform(0.03, 0.08, rows)
    height, load = random.uniform(0.05, 0.12, rows), random.uniform(200, 2000, rows)
    second_moment = width * height**3 / 12
    return {
        "length_m": length,
        "width_m": width,
        "height_m": height,
        "load_n": load,
        "deflection_mm": 1e3 * load * length**3 / (3 * 70e9 * second_moment),
        "stress_mpa": 1e-6 * load * length * height / 2 / second_moment,
    }


def kiln_log(month: int, batches: range, heat_lost: float, random: np.random.Generator) -> str:
    lines = ["Kiln 2 firing log;;;;;", ";;;;;", "Date;Batch;Clay;Peak temperature;Soak hours;Strength"]
    for day, batch in enumerate(batches, 1):
        clay, luck = random.choice(["red", "buff"]), random.normal(0, 0.5)
        for _ in range(6):
            peak, soak = random.uniform(950, 1200), random.uniform(1, 8)
            best = (1090 if clay == "red" else 1130) + heat_lost
            strength = (
                20
                + 25 * np.exp(-(((peak - best) / 80) ** 2)) * soak / (soak + 1.5)
                + random.normal(luck, 0.6)
            )
            reading = -999 if random.uniform() < 0.04 else soak
            numbers = f"{peak:.0f};{reading:.1f};{strength:.1f}".replace(".", ",")
            lines.append(f"{day:02}.{month:02}.2026;B{batch};{clay};{numbers}")
    return "\n".join([*lines, ""])


def write_csv(columns: dict[str, np.ndarray], name: str) -> None:
    table = pa.table({key: pa.array(values, from_pandas=True) for key, values in columns.items()})
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(table, FOLDER / name, options)


if __name__ == "__main__":
    random = np.random.default_rng(1)
    known, new = sensor_readings(400, "2026-03-02", random), sensor_readings(12, "2026-03-20", random)
    known["sensor_3"][41] = np.nan
    new["temperature"][5], new["sensor_6"][8] = 95.0, np.nan
    del new["concentration"]
    write_csv(known, "sensors.csv")
    write_csv(new, "new_sensors.csv")
    pyarrow.parquet.write_table(pa.table(cantilevers(300, random)), FOLDER / "beams.parquet")
    (FOLDER / "kiln_march.csv").write_text(kiln_log(3, range(101, 129), 0, random))
    (FOLDER / "kiln_april.csv").write_text(kiln_log(4, range(129, 157), 45, random))
