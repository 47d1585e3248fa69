"""The functions give what the command line gives."""

import gc
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yarnsim


def test_a_run_writes_the_same_bytes_as_the_command_line(two_queues, command, files):
    run = yarnsim.run(two_queues, set={"preemption.max_wait_before_kill": "5s"}, seed=3)
    run.save("mine")
    printed = command("run", two_queues, "--set=preemption.max_wait_before_kill=5s", "--seed=3", "--out=its", "--json")
    assert run.summary == json.loads(printed.stdout)
    assert files("mine") == files("its")
    assert len(run.containers) == run.summary["containers_allocated"]
    assert len(run.preemptions) == run.summary["containers_warned"]
    assert set(run.queues.queue) == {"root.prod", "root.adhoc"}


def test_a_sweep_gives_the_same_tables_as_the_command_line(two_queues, command, files):
    vary = {"policy": ["hadoop", "am-blind"], "nodes.0.count": np.array([18, 20]), "timing.launch": ["1s"]}
    swept = yarnsim.sweep(two_queues, vary=vary, seeds=2)
    axes = ["--vary=policy=hadoop,am-blind", "--vary=nodes.0.count=18,20", "--vary=timing.launch=1s"]
    command("sweep", two_queues, *axes, "--seeds=2", "--out=its")
    assert files(swept.save("mine"), "*.csv") == files("its", "*.csv")
    assert len(swept.runs) == 8


def test_tune_and_replay_give_the_same_answers_as_the_command_line(project, command):
    scenario = {"nodes": [{"memory": "4G"}], "apps": [{"am": "unmanaged", "stages": [{"tasks": 12, "duration": "1m"}]}]}
    tuned = yarnsim.tune(
        scenario, minimize="nodes.0.count", require="job_time_max_s<=90", vary={"nodes.0.count": "1..8"}
    )
    # Twelve tasks of 1 GB run at once on three nodes of 4 GB.
    assert yarnsim.run(tuned.save("tuned") / "best/scenario.toml").summary["nodes_peak"] == 3
    assert tuned.summary["outcome"] == "confirmed" and len(tuned.trials) > 1

    history = project / "workloads/small-history"
    replayed = yarnsim.replay(history)
    assert replayed.summary == json.loads(command("replay", history, "--json").stdout)
    assert len(replayed.validation) == replayed.summary["validation"]["apps"]


def test_the_package_installs_the_command(two_queues):
    installed = Path(sys.executable).with_name("yarnsim")
    assert subprocess.run([installed, "run", two_queues], capture_output=True, check=False).returncode == 0
    assert Path("out/two-queues/report.html").is_file()
    assert subprocess.run([installed, "run", "absent.toml"], capture_output=True, check=False).returncode == 2


def test_a_dict_finds_its_files_from_the_working_folder_and_its_manifest_repeats_it(command):
    Path("jobs.csv").write_text("app,submit,tasks,memory,duration\netl,0,3,1G,1m\n")
    run = yarnsim.run({"nodes": [{"memory": "8G"}], "workloads": [{"path": Path("jobs.csv")}]})
    summary = run.summary
    run.save("mine")
    del run
    gc.collect()
    assert summary["apps_finished"] > 0 and not list(Path("scratch").iterdir())
    assert json.loads(command("run", "mine/manifest.json", "--json").stdout) == summary


def test_bad_input_raises_what_the_command_line_prints(two_queues, command):
    for changes in [{"nodes.0.memory": "lots"}, {"preemption.polcy": "hadoop"}]:
        with pytest.raises(yarnsim.InputError) as raised:
            yarnsim.run(two_queues, set=changes)
        printed = command("run", two_queues, *(f"--set={key}={value}" for key, value in changes.items()))
        assert printed.stderr == f"error: {raised.value}\n"
    for call, words in [
        (lambda: yarnsim.run("absent.toml"), "absent.toml"),
        (lambda: yarnsim.run(two_queues, sead=3), "--sead"),
        (lambda: yarnsim.run({"nodes": object()}), "cannot hold"),
        (lambda: yarnsim.run(two_queues, policy=3), "a name, a function or a class"),
        (lambda: yarnsim.compare(two_queues), "exactly one of policies"),
    ]:
        with pytest.raises(yarnsim.InputError, match=words):
            call()


def test_a_broken_expectation_and_a_warning_reach_the_caller(hog):
    run = yarnsim.run(hog | {"expect": {"containers_preempted": 3}})
    assert not run.as_expected and any("containers_preempted" in message for message in run.messages)
    with pytest.warns(yarnsim.ScenarioWarning, match="no effect") as caught:
        yarnsim.run(hog, set={"preemption.intra_queue.minimum_threshold": 0.1})
    assert caught[0].filename == __file__


def test_names_stay_text_in_frames_and_in_a_notebook(hog):
    names = ["007", "NA", "=1+1", "true", '"><script>alert(1)</script>', "é,\U0001f600"]
    for name in names:
        run = yarnsim.run(hog, set={"apps.0.name": name})
        assert name in set(run.apps.app)
        page = run._repr_html_()
        assert page.startswith("<iframe ") and page.count("<") == 2 and "allow-same-origin" not in page


def test_saving_replaces_earlier_results_and_no_other_file(hog):
    yarnsim.run(hog, set={"until": "1m"}).save("mine")
    Path("mine/notes.txt").write_text("mine")
    yarnsim.run(hog).save("mine")
    assert json.loads(Path("mine/summary.json").read_text())["end_time_s"] == 120
    assert Path("mine/notes.txt").read_text() == "mine"

    Path("other").mkdir()
    Path("other/apps.csv").write_text("not yarnsim's")
    with pytest.raises(yarnsim.InputError, match="apps.csv"):
        yarnsim.run(hog).save("other")
    assert Path("other/apps.csv").read_text() == "not yarnsim's"
