"""Reading each format, as tools write it and as people save it."""

import io
import math
import re

import crowsetta
import pytest

from birdseg import BirdsegError
from birdseg.annotations import Event
from birdseg.annotations.audacity import write_audacity
from birdseg.annotations.raven import write_raven
from birdseg.annotations.reading import read_sheet

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
ANY_BAND = 0, math.inf


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.txt", column=None):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        sheet = read_sheet(tmp_path / name, column)
        return sheet and [(e.recording, e.span_s, e.band_hz, e.label) for e in sheet.entries]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,start_s,end_s,low_hz,high_hz,species\na.wav,61.5,62,1000,2500,Wren",
        "\ufeffFILE;Start;End;Low Freq;High Freq;LABEL\r\n;;;;;\r\n"
        "a.wav;61,5;62;1000;2500,0;Wren\r\n",
        "My survey, 2024\n\nspecies\tfmax\tfmin\toffset\tonset\tfilename\t\n"
        " Wren \t2500\t1000\t62\t61.5\ta.wav",
        "sep=,\nfile,start (ms),duration (ms),low (kHz),high (kHz),class\r"
        '"a.wav",61500,500,"1,0",2.5,"Wren"',
        '"","sound.files","selec","start","end","bottom.freq","top.freq","call"\n'
        '"1","a.wav",1,61.5,62,1,2.5,"Wren"',
        'file,start,end,low,high,label,notes\na.wav,1:01.5,0:01:02,1000,2500,Wren,"two\nlines"\n',
        "file,start,end,low,high,Wren,Jay\na.wav,61.5,62,1000,2500,1,0\n",
    ],
)
def test_one_box_as_people_save_it(read, text):
    assert read(text, "a.csv") == [("a.wav", (61.5, 62), (1000, 2500), "Wren")]


def test_a_table_of_tags_intervals_and_unset_frequencies(read):
    rows = 'a,,,,,"Wren; Jay"', "a,1,2,,,Wren", "a,1,2,500,-1,Wren", "b,NA,NA,,,no birds"
    assert read("\n".join(["file,start,end,low,high,label", *rows]), "t.csv") == [
        ("a", None, ANY_BAND, "Wren"),
        ("a", None, ANY_BAND, "Jay"),
        ("a", (1, 2), ANY_BAND, "Wren"),
        ("a", (1, 2), (500, math.inf), "Wren"),
        ("b", None, ANY_BAND, "no birds"),
    ]


def test_raven_views_files_and_label_columns(read):
    header = f"{RAVEN}\tBegin File\tFile Offset (s)\tPeak Freq (Hz)\tWho\tNotes\n"
    rows = (
        '1\tWaveform 1\t1\t11\t12\t0\t22050\tb.wav\t1\t\t\t"faint\n'
        "1\tSpectrogram 1\t1\t11\t12\t900\t2000\tb.wav\t1\t950\tWren\n"
        "2\tSpectrogram 1\t1\t3\t5\t900\t2000\ta.wav\t3\n"
    )
    expected = [("b.wav", (1, 2), (900, 2000), "Wren"), ("a.wav", (3, 5), (900, 2000), "")]
    assert read(header + rows) == expected
    assert read(header) == []
    two = f"{RAVEN}\tWho\tKind\n1\tSpectrogram 1\t1\t3\t5\t900\t2000\tWren\tsong\n"
    with pytest.raises(BirdsegError, match=r"Who, Kind; add data\.label_column"):
        read(two)
    assert read(two, column="who")[0][3] == "Wren"


def test_audacity_mixes_boxes_intervals_points_and_unset_frequencies(read):
    text = "Dawn\n1,5\t2\tWren, maybe\n\\\t900\t2000\n3\t4\t\n5\t5\t7\n6\t7\tJay\n\\\t-1.0\t3000\n"
    assert read(text) == [
        (None, (1.5, 2), (900, 2000), "Wren, maybe"),
        (None, (3, 4), ANY_BAND, ""),
        (None, (5, 5), ANY_BAND, "7"),
        (None, (6, 7), (0, 3000), "Jay"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n1,2,a\n2,1,a", "line 3: it ends at 1 s"),
        ("start,end,label\n1,x,a", "line 2: 'x' is not a number"),
        ("start,end,label\n1,,a", "line 2: it needs both"),
        ("start,end,label\n1,5,2,5,a", "line 2: more values"),
        ('start,end,label\n1,2,"a\n3,4,b\n', "line 2: a quotation mark is never closed"),
        ("start;end;low;high\n1;2;2,500;4,000", "line 2: a top frequency of 4 Hz"),
        ("start,end,low,high\n1,2,900,800", "line 2: its low frequency"),
        ("file,start_min,end_min,label\na,1,2,b", "'start_min' can't be read"),
        ("file,label\n,b", "line 2: its file is empty"),
        ("1\t2\ta\n\\\t100\t200\n\\\t100\t200", "line 3: expected a low and a high"),
        ("1\tx\ta\n3\t4\tb", "line 1: 'x' is not a number"),
        (f"{RAVEN}\tBegin File\n1\tS\t1\t1\t2\t0\t900\ta\n2\tS\t1\t1\t2\t0\t900\tb", "File Offset"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, message):
    with pytest.raises(BirdsegError, match=re.escape(message)):
        read(text)


def test_other_text_is_not_annotations(read):
    assert read("Recorded in May.\nBattery: 3.9") is None
    assert read("1.5,0.2,Wren", "a.csv") is None  # the second number may be an end or a duration
    assert read("file,temperature\na.wav,12", "a.csv") is None


def test_what_birdseg_writes_reads_back_here_and_in_crowsetta(read, tmp_path):
    events = [Event(0.25, 1.5, "Pica pica", 100, 900.5), Event(2, 3, 'Jay, "é"', 0, 8000)]
    expected = [(None, (e.start_s, e.end_s), (e.low_hz, e.high_hz), e.label) for e in events]
    write_raven(raven := io.StringIO(), [(event, 0.5) for event in events], channel=1)
    write_audacity(audacity := io.StringIO(), events)
    for text, kind in (
        (raven, crowsetta.formats.bbox.Raven),
        (audacity, crowsetta.formats.bbox.AudBBox),
    ):
        assert read(text.getvalue()) == expected
        boxes = kind.from_file(tmp_path / "a.txt").to_bbox()
        assert [Event(b.onset, b.offset, b.label, b.low_freq, b.high_freq) for b in boxes] == events


def test_every_real_table_against_a_plain_count(real_data):
    paths = [*(real_data / "formats").rglob("*.txt"), real_data / "donana-boxes/boxes.csv"]
    assert len(paths) == 16
    for path in paths:
        lines = [line.split("\t") for line in path.read_text().splitlines() if line]
        if lines[0][0] == "Selection":
            expected = {row[0]: float(row[4]) - float(row[3]) for row in lines[1:]}.values()
        elif path.suffix == ".csv":
            rows = [line[0].split(",") for line in lines[1:]]
            expected = [float(row[2]) - float(row[1]) for row in rows]
        else:
            expected = [float(row[1]) - float(row[0]) for row in lines if row[0] != "\\"]
        lengths = [entry.span_s[1] - entry.span_s[0] for entry in read_sheet(path).entries]
        assert lengths == pytest.approx(list(expected)), path
