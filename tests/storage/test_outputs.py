"""Nothing of the user's is replaced, and nothing of a killed run's stays."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from somrbf import InputError
from somrbf.core.atomic_files import replacing
from somrbf.storage.folder import Folder
from somrbf.storage.outputs import replacing_output
from somrbf.storage.run_folder import new_run_folder, remove_old_runs, write_run

pytestmark = pytest.mark.usefixtures("home")
WRITER = """
import sys
from pathlib import Path
from somrbf.core.atomic_files import replacing
with replacing(Path(sys.argv[1])) as draft:
    print(flush=True)
    input()
"""


def write(name, content):
    with replacing_output(Folder.at(name), Path("receipts")) as draft:
        draft.write(content)


@pytest.mark.parametrize("edited", [b"x,y,note\n1,2,ok\n", b"x,y\n1,3\n", b"x,y\n1,2\n3,4\n", b""])
def test_an_output_is_replaced_until_it_is_edited(edited):
    write("a.csv", b"x\n")
    write("a.csv", b"x,y\n1,2\n")
    Path("a.csv").write_bytes(edited)
    with pytest.raises(InputError, match="not an earlier output as somrbf wrote it"):
        write("a.csv", b"x,y\n1,2\n")
    assert Path("a.csv").read_bytes() == edited


def test_an_edit_during_the_run_is_kept_too():
    write("a.csv", b"ours")
    with pytest.raises(InputError), replacing_output(Folder.at("a.csv"), Path("receipts")):
        Path("a.csv").write_text("mine")
    assert Path("a.csv").read_text() == "mine"


def test_without_a_receipt_only_the_same_content_may_be_written_again():
    Path("receipts").touch()
    write("a.csv", b"ours")
    write("a.csv", b"ours")
    with pytest.raises(InputError, match="not an earlier output"):
        write("a.csv", b"other")


def test_a_changed_file_of_a_run_is_neither_replaced_nor_removed():
    folder, record = new_run_folder("fit"), {"job": "kiln", "finished": "1"}
    write_run(folder, {"a": b"1", "b": b"1", "c": b"1"}, record)
    write_run(folder, {"a": b"2", "b": b"2", "c": b"2"}, record)
    folder.write("b", b"mine")
    with pytest.raises(InputError, match="b has been changed"):
        write_run(folder, {"b": b"3"}, record)
    write_run(new_run_folder("fit"), {}, record | {"finished": "2"})
    remove_old_runs("kiln", keep=1)
    assert [each.base_name for each in folder.entries()] == ["b"]


def test_the_next_writer_removes_a_killed_ones_draft_but_no_other(home):
    (mine := Path("notes.partial")).touch()
    places = ["a.csv", home / "runs/killed/model/model.json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def drafts_after_a_run():
        write("b.csv", b"")
        new_run_folder("fit")
        return list(Path().rglob(".*.partial"))

    for place in places:
        with subprocess.Popen([sys.executable, "-P", "-c", WRITER, place], **pipes) as writer:
            writer.stdout.readline()
            assert len(drafts_after_a_run()) == 1
            writer.kill()
        assert drafts_after_a_run() == []
    assert mine.exists()


def test_writers_in_one_folder_leave_each_others_drafts_alone():
    def write_often(name):
        for count in range(500):
            with replacing(Path(name)) as draft:
                draft.write(b"%d" % count)
        return Path(name).read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_often, "abcd")) == ["499"] * 4
