"""Writes the cluster's conf/ folder: what `yarnsim export` gives, and what it takes to run on one machine."""

import json
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from toolchain import Framework

from scenario import Refusal, Scenario, for_export

RM = "org.apache.hadoop.yarn.server.resourcemanager"
# Only at this level do these classes log warnings, heartbeats, and the FairScheduler's allocations.
DEBUG_CLASSES = ["scheduler.capacity.CapacityScheduler", "rmnode.RMNodeImpl", "scheduler.fair.FSSchedulerNode"]
# JVMs that start together share the processor, so they are set for a cheap start.
JVM_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Xms64m",
    "-Duser.timezone=UTC",
    "-Djava.net.preferIPv4Stack=true",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
]


def jvm_options(out: Path, framework: str) -> str:
    """The argument that gives `java` its options and its class path."""
    return f"@{out}/conf/{framework}.options"


def export(scenario: Scenario, yarnsim: Path, out: Path) -> None:
    exported = out / "exported.json"
    exported.write_text(json.dumps(for_export(scenario)))
    command = [str(yarnsim), "export", str(exported), "--out", str(out / "conf")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    # A warning says that a key has no effect, or no counterpart in Hadoop.
    if result.returncode or result.stderr:
        raise Refusal(f"yarnsim export says:\n{result.stderr.rstrip()}")


def add_properties(path: Path, properties: Mapping[str, object]) -> None:
    root = ElementTree.parse(path).getroot() if path.exists() else ElementTree.Element("configuration")
    for name, value in properties.items():
        element = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(element, "name").text = name
        ElementTree.SubElement(element, "value").text = str(value)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path)


def write_sites(out: Path) -> None:
    conf, options = out / "conf", jvm_options(out, "hadoop")
    core = {
        "hadoop.tmp.dir": out / "scratch",
        "hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",
        "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
        "net.topology.table.file.name": conf / "racks",
    }
    yarn = {
        "yarn.resourcemanager.hostname": "localhost",
        "yarn.resourcemanager.nodes.exclude-path": conf / "excluded.xml",
        "yarn.client.failover-no-ha-proxy-provider": "yarnsim.cluster.Gate",
        "yarn.resourcemanager.connect.retry-interval.ms": 500,
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.container-monitor.enabled": "false",
        "yarn.nodemanager.resource-monitor.interval-ms": 0,
        "yarn.nodemanager.disk-health-checker.enable": "false",
    }
    mapreduce = {
        "mapreduce.framework.name": "yarn",
        "yarn.app.mapreduce.am.command-opts": f"-Xmx300m {options}",
        "mapreduce.map.java.opts": f"-Xmx128m {options}",
        "mapreduce.reduce.java.opts": f"-Xmx128m {options}",
        "mapreduce.task.io.sort.mb": 1,
    }
    for name, properties in (("core", core), ("yarn", yarn), ("mapred", mapreduce)):
        add_properties(conf / f"{name}-site.xml", properties)
    (conf / "excluded.xml").write_text("<hosts/>\n")


def write_hosts(scenario: Scenario, conf: Path) -> None:
    """Gives each node a name and an address of its own, since Hadoop drains and blacklists whole hosts."""
    addresses = {node: f"127.0.1.{number + 1}" for number, node in enumerate(scenario.nodes)}
    hosts = [f"127.0.0.1 localhost {socket.gethostname()}", *(f"{ip} {node.name}" for node, ip in addresses.items())]
    racks = [f"{host} /{node.rack}" for node, ip in addresses.items() for host in (ip, node.name)]
    (conf / "hosts").write_text("\n".join(hosts) + "\n")
    (conf / "racks").write_text("\n".join(racks) + "\n")


def write_logging(conf: Path) -> None:
    lines = [
        "log4j.rootLogger=INFO,console",
        "log4j.appender.console=org.apache.log4j.ConsoleAppender",
        "log4j.appender.console.target=System.err",
        "log4j.appender.console.layout=org.apache.log4j.PatternLayout",
        "log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{1}: %m%n",
        *(f"log4j.logger.{RM}.{name}=DEBUG" for name in DEBUG_CLASSES),
    ]
    (conf / "hadoop-log4j.properties").write_text("\n".join(lines) + "\n")


def write_jvm_options(framework: Framework, out: Path, list_classes: bool) -> None:
    # An archive needs the class path to start with its jars, so this replaces the one that containers are given.
    folders = "__spark_conf__:__spark_conf__/__hadoop_conf__" if framework.name == "spark" else ""
    options = [
        *JVM_OPTIONS,
        f"-Djdk.net.hosts.file={out}/conf/hosts",
        f"-Dyarnsim.work.log={out}/logs/work.log",
        f"-cp {framework.class_path()}:{out}/conf:{folders or '.'}",
    ]
    if list_classes:
        options.append(f"-XX:DumpLoadedClassList={out}/logs/{framework.name}-%p.classes")
    elif framework.archive.exists():
        options.append(f"-XX:SharedArchiveFile={framework.archive}")
    (out / "conf" / f"{framework.name}.options").write_text("\n".join(options) + "\n")


def configure(scenario: Scenario, yarnsim: Path, needed: list[Framework], out: Path, list_classes: bool) -> None:
    export(scenario, yarnsim, out)
    write_sites(out)
    write_hosts(scenario, out / "conf")
    write_logging(out / "conf")
    for framework in needed:
        write_jvm_options(framework, out, list_classes)
