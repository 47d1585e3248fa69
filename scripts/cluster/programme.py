"""Turns a scenario into the commands of its daemons and clients, for conductor.py."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from configuration import RM, jvm_options
from toolchain import Framework, java_home

import scenario as keys
from scenario import App, Refusal, Scenario, Size, Stage, Table, spark_executor, whole_seconds

# Spark starts with no less than 450 MB. The rest of a container is its overhead.
SPARK_HEAP_MB = 512
SPARK_OPENS = ["java.nio", "sun.nio.ch", "java.net", "java.util", "java.lang.invoke"]


def framework_of(app: App) -> str:
    return app.kind if app.kind in ("spark", "tez") else "hadoop"


def java(out: Path, framework: str, heap_mb: int) -> list[str]:
    command = [str(java_home() / "bin/java"), f"-Xmx{heap_mb}m", jvm_options(out, framework)]
    return (
        command
        if framework == "spark"
        else [*command, f"-Dlog4j.configuration=file:{out}/conf/hadoop-log4j.properties"]
    )


def client(out: Path, framework: str) -> list[str]:
    return [*java(out, framework, 256), "-Dyarnsim.gated=true", f"-Djava.io.tmpdir={out}/scratch"]


def options(flag: str, properties: Mapping[str, object]) -> list[str]:
    return [word for name, value in properties.items() if value is not None for word in (flag, f"{name}={value}")]


def stage_arguments(app: App) -> list[str]:
    """The stages as Stage.java reads them."""
    rows = [
        [index, stage.tasks, round(stage.seconds * 1000), stage.size.memory_mb, stage.size.vcores, stage.priority]
        + stage.after
        for index, stage in enumerate(app.stages)
    ]
    return [",".join(map(str, row)) for row in rows]


def node_manager(scenario: Scenario, number: int, out: Path) -> list[str]:
    node = scenario.nodes[number]
    properties = {
        "yarn.nodemanager.hostname": node.name,
        "yarn.nodemanager.address": f"{node.name}:8041",
        "yarn.nodemanager.resource.memory-mb": node.size.memory_mb,
        "yarn.nodemanager.resource.cpu-vcores": node.size.vcores,
        "yarn.nodemanager.local-dirs": out / "scratch" / node.name,
        "yarn.nodemanager.log-dirs": out / "logs" / node.name,
        # The shuffle service listens on every address.
        "mapreduce.shuffle.port": 13562 + number,
    }
    main = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
    return [*java(out, "hadoop", 256), f"-Djava.io.tmpdir={out}/scratch", main, *options("-D", properties)]


def mapreduce_client(app: App, out: Path) -> list[str]:
    properties: dict[str, object] = {
        "mapreduce.job.name": app.name,
        "mapreduce.job.queuename": app.queue,
        "mapreduce.job.priority": app.priority,
        "mapreduce.am.max-attempts": app.max_attempts,
        "mapreduce.job.reduces": 0,
        "yarn.app.mapreduce.am.resource.mb": app.am.memory_mb,
        "yarn.app.mapreduce.am.resource.cpu-vcores": app.am.vcores,
        # A folder that exists must belong to the job's user, and all users are one account here.
        "yarn.app.mapreduce.am.staging-dir": out / "scratch" / "staging" / app.name,
        "mapreduce.jobhistory.intermediate-done-dir": out / "logs" / "history" / app.name,
    }
    for role, stage in zip(("map", "reduce"), app.stages):
        properties[f"mapreduce.job.{role}s"] = stage.tasks
        properties[f"mapreduce.{role}.memory.mb"] = stage.size.memory_mb
        properties[f"mapreduce.{role}.cpu.vcores"] = stage.size.vcores
        properties[f"yarnsim.{role}.millis"] = round(stage.seconds * 1000)
    for key, value in app.settings.items():
        if key in keys.MAPREDUCE_FRACTIONS:
            properties[keys.MAPREDUCE_FRACTIONS[key]] = value
        elif key in keys.MAPREDUCE_DELAYS:
            properties[keys.MAPREDUCE_DELAYS[key]] = whole_seconds(value, f"{app.name}: {key}")
    return [*client(out, "hadoop"), "yarnsim.cluster.MapReduceJob", *options("-D", properties)]


def spark_client(app: App, spark: Framework, out: Path) -> list[str]:
    properties: dict[str, object] = {
        "spark.master": "yarn",
        "spark.submit.deployMode": "cluster",
        "spark.app.name": app.name,
        "spark.yarn.queue": app.queue,
        "spark.yarn.priority": app.priority,
        "spark.yarn.maxAppAttempts": app.max_attempts,
        "spark.yarn.jars": f"local:{spark.jobs}",
        "spark.yarn.stagingDir": out / "scratch" / "staging" / app.name,
        "spark.ui.enabled": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": out / "logs" / "spark",
    }
    for role, size in (("driver", app.am), ("executor", spark_executor(app))):
        if size.memory_mb <= SPARK_HEAP_MB:
            raise Refusal(f"{app.name}: Spark's {role} needs more than {SPARK_HEAP_MB} MB")
        properties[f"spark.{role}.memory"] = f"{SPARK_HEAP_MB}m"
        properties[f"spark.{role}.memoryOverhead"] = f"{size.memory_mb - SPARK_HEAP_MB}m"
        properties[f"spark.{role}.cores"] = size.vcores
        properties[f"spark.{role}.extraJavaOptions"] = jvm_options(out, "spark")
    if "executors" in app.settings:
        properties["spark.executor.instances"] = app.settings["executors"]
    else:
        properties["spark.dynamicAllocation.enabled"] = "true"
        properties["spark.dynamicAllocation.shuffleTracking.enabled"] = "true"
        for key, value in app.settings.items():
            if key in keys.SPARK_NUMBERS:
                properties[keys.SPARK_NUMBERS[key]] = value
            elif key in keys.SPARK_TIMES:
                properties[keys.SPARK_TIMES[key]] = f"{whole_seconds(value, f'{app.name}: {key}')}s"
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in SPARK_OPENS]
    job = ["--class", "yarnsim.cluster.SparkJob", f"local:{spark.jobs}", *stage_arguments(app)]
    return [*client(out, "spark"), *opens, "org.apache.spark.deploy.SparkSubmit", *options("--conf", properties), *job]


def tez_client(app: App, out: Path) -> list[str]:
    properties = {
        "name": app.name,
        "tez.queue.name": app.queue,
        "tez.am.application.priority": app.priority,
        "tez.am.max.app.attempts": app.max_attempts,
        "tez.am.resource.memory.mb": app.am.memory_mb,
        "tez.am.resource.cpu.vcores": app.am.vcores,
        "tez.am.launch.cmd-opts": f"-Xmx300m {jvm_options(out, 'tez')}",
        "tez.task.launch.cmd-opts": f"-Xmx200m {jvm_options(out, 'tez')}",
        "tez.runtime.io.sort.mb": 4,
        "tez.ignore.lib.uris": "true",
        "tez.staging-dir": out / "scratch" / "staging" / app.name,
    }
    return [*client(out, "tez"), "yarnsim.cluster.TezJob", *options("-D", properties), *stage_arguments(app)]


def batch_client(app: App, out: Path) -> list[str]:
    properties = {
        "name": app.name,
        "queue": app.queue,
        "memory": app.am.memory_mb,
        "vcores": app.am.vcores,
        "priority": app.priority,
        "max_attempts": app.max_attempts,
    }
    master = [*java(out, "hadoop", 128), "yarnsim.cluster.BatchMaster", f"{out}/scratch/{app.name}.progress"]
    master += [app.on_preempt, *stage_arguments(app), "2><LOG_DIR>/stderr"]
    return [*client(out, "hadoop"), "yarnsim.cluster.BatchClient", *options("-D", properties), " ".join(master)]


def app_client(app: App, frameworks: dict[str, Framework], out: Path) -> list[str]:
    if app.kind == "spark":
        return spark_client(app, frameworks["spark"], out)
    return {"mapreduce": mapreduce_client, "tez": tez_client, "batch": batch_client}[app.kind](app, out)


def primer(scenario: Scenario) -> App:
    """A job with an empty task for each node. A daemon's first application costs it seconds, and later ones do not."""
    stage = Stage("primer", tasks=len(scenario.nodes), seconds=0, size=Size(1, 1), priority=20, after=[])
    first = min(scenario.apps, key=lambda app: app.submit)
    return replace(first, name="+primer", kind="batch", stages=[stage])


def programme(scenario: Scenario, frameworks: dict[str, Framework], out: Path, time_limit: float) -> Table:
    drain = ["org.apache.hadoop.yarn.client.cli.RMAdminCLI", "-refreshNodes", "-g", "-server"]
    priming = primer(scenario)
    return {
        "time_limit": time_limit,
        "environment": {
            "JAVA_HOME": str(java_home()),
            "HOME": str(out / "scratch"),
            "HADOOP_CONF_DIR": str(out / "conf"),
            "SPARK_HOME": str(frameworks["spark"].library.parent),
        },
        "resource_manager": [*java(out, "hadoop", 400), f"-Djava.io.tmpdir={out}/scratch", f"{RM}.ResourceManager"],
        "node_managers": {node.name: node_manager(scenario, n, out) for n, node in enumerate(scenario.nodes)},
        "drain_client": [*client(out, "hadoop"), *drain],
        "primer": {"user": priming.user, "client": batch_client(priming, out)},
        "apps": [
            {"name": app.name, "user": app.user, "at": app.submit, "after": app.after}
            | {"client": app_client(app, frameworks, out)}
            for app in scenario.apps
        ],
        "events": [vars(event) for event in scenario.events],
    }
