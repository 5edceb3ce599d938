"""Tables of motion sensors, in the makers' columns, with invented values."""

import csv
import io

import numpy as np
import pytest

from ethostream.services.base.errors import InputError
from ethostream.services.inputs.files import delimited, sheets
from ethostream.services.inputs.records.arrivals import Arrivals
from ethostream.streams.core.records import MOTION
from ethostream.streams.core.samples import is_count, unpack
from tests.support.files import at, fixes_of

START = at("2025-05-14T06:00:00")
MILLI_G = np.random.default_rng(0).integers(-200, 200, (30, 3)) + np.array([0, -600, 800])
COUNTS = [0, 80, 3, 120, 0, 45, 99, 2]


def stamp(seconds, digits=3):
    return f"06:{seconds // 60:02.0f}:{seconds % 60:0{digits + 2 + bool(digits)}.{digits}f}"


def table(header, row, values=MILLI_G):
    return "\n".join([header, *(row(index / 10, *each) for index, each in enumerate(values)), ""])


def samples_of(found):
    samples = unpack(found.records["motion"])
    return ((samples["time"] - START) // 1000).tolist(), samples["milli_g"]


def counts_of(found):
    records = found.records["motion"]
    assert is_count(records).all()
    return ((records["time"] - START) // 60_000_000).tolist(), records["activity_count"].tolist()


OURS = table("animal,time,x_g,y_g,z_g", lambda s, x, y, z: f"7,2025-05-14T{stamp(s)}Z,{x / 1e3},{y / 1e3},{z / 1e3}")
ORNITELA = "device_id,UTC_date,UTC_time,datatype,Latitude,Longitude,acc_x,acc_y,acc_z"
A_FIX = "\n7,2025-05-14,05:59:58,GPS,54.3,-3.2,10,20,990"
BURSTS = "timestamp,eobs:acceleration-axes,eobs:acceleration-sampling-frequency-per-axis,eobs:accelerations-raw,tag-id"
SAMPLES = {
    "ours": OURS,
    "semicolons and decimal commas": OURS.replace(",", ";").replace("0.", "0,").replace("-1.", "-1,"),
    "m/s²": table(
        "Cow,Timestamp,Acc X,Acc Y,Acc Z",
        lambda s, *axes: f"7,2025-05-14 {stamp(s)}," + ",".join(f"{each * 0.00980665:.4f}" for each in axes),
    ),
    "unsigned steps": table(
        "id,time,ax,ay,az", lambda s, *axes: f"7,2025-05-14 {stamp(s)}," + ",".join(f"{2048 + a * 0.512}" for a in axes)
    ),
    "Ornitela": table(
        f"{ORNITELA},milliseconds{A_FIX},0",
        lambda s, x, y, z: f"7,2025-05-14,{stamp(s // 1, 0)},SEN_ACC_10Hz,54.3,-3.2,{x},{y},{z},{s % 1 * 1000:.0f}",
    ),
    "Ornitela, in whole seconds": table(
        ORNITELA + A_FIX, lambda s, x, y, z: f"7,2025-05-14,{stamp(s // 1, 0)},SENSORS,,,{x},{y},{z}"
    ),
    "Movebank": table(
        "timestamp,location-long,location-lat,acceleration-raw-x,acceleration-raw-y,acceleration-raw-z,tag-id",
        lambda s, x, y, z: f'2025-05-14 {stamp(s)},,,{x},{y},{z},"7"',
    ),
    "Movebank, in bursts": f'{BURSTS}\n2025-05-14 06:00:00.000,XYZ,10.0,"'
    + " ".join(f"{2048 + 0.512 * each}" for each in MILLI_G.ravel())
    + '",7\n',
    "beside fixes": table(
        "animal,time,lon,lat,x_g,y_g,z_g",
        lambda s, x, y, z: f"7,2025-05-14T{stamp(s)}Z,{',' if s else '-3.2,54.3'},{x / 1e3},{y / 1e3},{z / 1e3}",
    ),
}


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("rows_a_block", [25, 1000])
def test_each_layout_gives_the_same_samples(read, monkeypatch, kind, rows_a_block):
    monkeypatch.setattr(sheets, "ROWS_A_BLOCK", rows_a_block)
    found = read(SAMPLES[kind])
    times, values = samples_of(found)
    assert (times, values.tolist()) == (list(range(0, 3000, 100)), MILLI_G.tolist())
    assert (set(found.names.values()), found.rejections) == ({"7"}, [])
    assert len(found.records["fixes"]) == len(fixes_of(found)) == kind.startswith(("Ornitela", "beside"))


def counted(header, row, every_min=5):
    times = (f"{6 + every_min * index // 60:02}:{every_min * index % 60:02}:00" for index in range(len(COUNTS)))
    return "\n".join([header, *(row(time, n - n // 3, n // 3) for time, n in zip(times, COUNTS, strict=True)), ""])


VECTRONIC_FIXES = "CollarID,UTC_Date,UTC_Time,Latitude,Longitude,Activity"
COUNTED = {
    "ours": counted("animal,time,activity_count", lambda t, x, y: f"7,2025-05-14T{t}Z,{x + y}"),
    "Vectronic": counted(
        "No,CollarID,UTC_Date,UTC_Time,Act_Mode,DT,ActivityX,ActivityY,ActivityZ,Temp [C],AnimalID",
        lambda t, x, y: f"1,7,14/05/2025,{t},1,300,{x},{y},N/A,9,N/A",
    ),
    "Vectronic's API": counted(
        "idActivity,idCollar,acquisitionTime,activityModeDt,activity1,activity2,activity3",
        lambda t, x, y: f"1,7,2025-05-14T{t},300,{x},{y},0",
    ),
    "Vectronic, beside fixes": counted(VECTRONIC_FIXES, lambda t, x, y: f"7,14/05/2025,{t},54.3,-3.2,{x + y}"),
    "Lotek": counted("Product ID: 7\n\nGMT Time,X,Y,Temperature [C]", lambda t, x, y: f"5/14/2025 {t},{x},{y},9"),
    "Movebank": counted(
        "timestamp,location-long,location-lat,activity-x,activity-y,tag-id",
        lambda t, x, y: f"2025-05-14 {t},,,{x},{y},7",
    ),
    "Movebank, as raw acceleration": counted(
        "timestamp,acceleration-raw-x,acceleration-raw-y,acceleration-raw-z,tag-id",
        lambda t, x, y: f"2025-05-14 {t},{x},{y},0,7",
    ),
}


@pytest.mark.parametrize("kind", COUNTED)
def test_each_layout_gives_the_same_counts(read, kind):
    found = read(COUNTED[kind])
    assert counts_of(found) == (list(range(0, 40, 5)), COUNTS)
    assert (set(found.names.values()), found.rejections) == ({"7"}, [])


def test_a_count_may_state_its_span(read):
    (record,) = read("animal,start,end,activity_count\na,2025-05-14 04:00,2025-05-14 06:00,9\n").records["motion"]
    assert (record["time"], record["period_s"]) == (START, 7200)


@pytest.mark.parametrize(
    "content",
    [
        counted(VECTRONIC_FIXES, lambda t, x, y: f"7,14/05/2025,{t},54.3,-3.2,{x}", every_min=120),
        counted("animal,time,lon,lat,acc_x,acc_y,acc_z", lambda t, x, y: f"7,2025-05-14 {t},-3.2,54.3,-{x},{y},990"),
    ],
)
def test_readings_that_are_too_far_apart_leave_a_table_of_fixes_as_it_is(read, content):
    found = read(content)
    assert (len(fixes_of(found)), len(found.records["motion"])) == (len(COUNTS), 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (counted("animal,time,x_g,y_g,z_g", lambda t, x, y: f"7,2025-05-14 {t},0,0,1"), "samples are 300 s apart"),
        (counted("animal,time,activity", lambda t, x, y: f"7,2025-05-14 {t},{x}", 120), "120 minutes apart.*period_s"),
        (counted("animal,time,activity", lambda t, x, y: f"7,2025-05-14 {t},grazing"), '"grazing" is not a number'),
        (OURS.replace("x_g,y_g,z_g", "x,y,z"), "--column x_g=x"),
        (OURS.replace(",z_g", ",other"), "lacks the columns z_g"),
        (
            table("animal,time,x_g,y_g,z_g", lambda s, *_: f"7,2025-05-14 06:00,{s},0,1", np.ones((200, 1))),
            "no seconds",
        ),
    ],
)
def test_a_table_that_would_be_misread_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_bare_axes_are_read_once_they_are_named(read):
    found = read(OURS.replace("x_g,y_g,z_g", "x,y,z"), columns={"x_g": "x", "y_g": "y", "z_g": "z"})
    assert samples_of(found)[1].tolist() == MILLI_G.tolist()


def test_bad_rows_are_listed_and_the_others_kept(read):
    found = read(OURS + "7,2025-05-14T06:00:04Z,0,,1\n7,2025-05-14T06:00:05Z,0,0,33\n")
    assert [(each.row, each.reason) for each in found.rejections] == [
        (32, 'y_g "" is not a number'),
        (33, 'z_g "33" is beyond 32 g'),
    ]
    assert len(samples_of(found)[0]) == 30
    bad = ["XY,10,1 2 3 4 5 6", "XYZ,0,2048 2048 2560", "XYZ,10,2048 2048", "XYZ,10,2048 x 2560", "XYZ,10,"]
    found = read(
        SAMPLES["Movebank, in bursts"] + "".join(f"2025-05-14 06:0{n}:30,{row},7\n" for n, row in enumerate(bad))
    )
    assert [each.reason.split()[-1] for each in found.rejections] == ["axes", "1000", "g", "g", "g"]
    assert len(samples_of(found)[0]) == 30


WHO = {"animal": "a", "time": "2025-05-14T06:00:00Z"}


def test_json_gives_the_same_samples_singly_and_in_bursts():
    axes = dict(zip(("x_g", "y_g", "z_g"), (MILLI_G.T / 1000).tolist(), strict=True))
    singly = [
        {"animal": "a", "time": START // 1000 + 100 * at, **{axis: own[at] for axis, own in axes.items()}}
        for at in reversed(range(30))
    ]
    for items in (singly, [WHO | axes | {"rate_hz": 10}], [WHO | axes | {"offsets_ms": list(range(0, 3000, 100))}]):
        arrivals = Arrivals("test")
        assert {arrivals.add(MOTION, item) for item in items} == {None}
        times, values = samples_of(arrivals.submission())
        assert (times, values.tolist()) == (list(range(0, 3000, 100)), MILLI_G.tolist())


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({}, "either x_g"),
        ({"x_g": 0, "y_g": 0, "z_g": 1, "activity_count": 3}, "either x_g"),
        ({"x_g": [0, 0], "y_g": [0], "z_g": [1, 1], "rate_hz": 10}, "one number each"),
        ({"x_g": [0, 0], "y_g": [0, 0], "z_g": [1, 1]}, "rate_hz or offsets_ms"),
        ({"x_g": [0, 0], "y_g": [0, 0], "z_g": [1, 1], "offsets_ms": [0, 1e15]}, "a sample a second"),
        ({"x_g": 0, "y_g": 0, "z_g": 981}, "less than or equal to 32"),
        ({"x_g": 0, "y_g": True, "z_g": 1}, "y_g"),
        ({"activity_count": -1}, "is not between 0 and"),
    ],
)
def test_a_bad_item_is_rejected_with_its_cause(item, cause):
    assert cause in Arrivals("test").add(MOTION, WHO | item)


@pytest.mark.parametrize("seed", range(40))
def test_text_gives_the_same_cells_by_polars_as_by_the_csv_module(tmp_path, monkeypatch, seed):
    rng, text = np.random.default_rng(seed), io.StringIO()
    cells = ["1", "a b", "", " c", "é", "d,e", 'f"g', "h\ni", "#", "\ufeff", "NA", "\\"][: 3 + seed % 10]
    rows = [rng.choice(cells, 3 if rng.random() < 0.97 else 2).tolist() for _ in range(40)]
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 2]
    csv.writer(text, quoting=quoting, lineterminator=["\n", "\r\n"][seed % 4 // 2]).writerows([["a", "b", "c"], *rows])
    (tmp_path / "file.csv").write_text(text.getvalue(), encoding="utf-8", newline="")
    monkeypatch.setattr(sheets, "ROWS_A_BLOCK", 4)

    def body():
        sheet = delimited.delimited_readings(delimited.TextFile.open(tmp_path / "file.csv", None))[0]
        blocks = (block.select("_line", "_width", "0", "2") for block in sheet.body(0, sheet.head[0], [2, 0]))
        return [
            (line, width, first.strip(), last.strip()) for block in blocks for line, width, first, last in block.rows()
        ]

    by_polars = body()
    monkeypatch.setattr(delimited, "MOST_COLUMNS_AT_ONCE", 0)
    assert by_polars == body()
