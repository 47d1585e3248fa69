"""Fetches Hadoop, Spark and Tez into target/, and compiles the jobs against them."""

import fcntl
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
TARGET = PROJECT / "target"
REPOSITORY = PROJECT.parent.parent
DEFAULT_YARNSIM = REPOSITORY / "target/release/yarnsim"
DEFAULT_HADOOP = "3.4.1"
SPARK = "3.5.3"
TEZ = "0.10.4"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


@dataclass(frozen=True)
class Framework:
    """A class path: the jars of Hadoop, of Spark, or of Tez with Hadoop, and our jobs for it."""

    name: str
    home: Path
    library: Path

    @property
    def jobs(self) -> Path:
        return self.home / "jobs.jar"

    @property
    def archive(self) -> Path:
        """The archive for class data sharing, which holds only for the jars as they were when it was made."""
        return self.home / "classes.jsa"

    def class_path(self) -> str:
        return ":".join(map(str, [self.jobs, *sorted(self.library.glob("*.jar"))]))


def frameworks(hadoop_version: str) -> dict[str, Framework]:
    hadoop, spark = TARGET / f"hadoop-{hadoop_version}", TARGET / f"spark-{SPARK}"
    tez = TARGET / f"tez-{TEZ}-hadoop-{hadoop_version}"
    return {
        "hadoop": Framework("hadoop", hadoop, hadoop / "lib"),
        "spark": Framework("spark", spark, spark / "pyspark" / "jars"),
        "tez": Framework("tez", tez, tez / "lib"),
    }


def java_home() -> Path:
    return Path(shutil.which("javac") or "javac").resolve().parent.parent


def fetch(framework: Framework, hadoop_version: str) -> None:
    stamp = framework.home / "fetched"
    if stamp.exists():
        return
    print(f"fetching {framework.home.name}", file=sys.stderr)
    if framework.name == "spark":
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--upgrade"]
        command += ["--target", str(framework.home), f"pyspark=={SPARK}"]
    else:
        command = ["mvn", "--batch-mode", "--quiet", "--file", str(PROJECT / "pom.xml"), COPY_DEPENDENCIES]
        command += [f"-Dhadoop.version={hadoop_version}", f"-DoutputDirectory={framework.library}"]
        command += ["--activate-profiles", "tez", f"-Dtez.version={TEZ}"] if framework.name == "tez" else []
    subprocess.run(command, check=True)
    stamp.touch()


def compile_jobs(framework: Framework) -> None:
    sources = [source for part in ("common", framework.name) for source in (PROJECT / "src" / part).glob("*.java")]
    if framework.jobs.exists() and all(source.stat().st_mtime < framework.jobs.stat().st_mtime for source in sources):
        return
    framework.archive.unlink(missing_ok=True)
    classes = framework.home / "classes"
    shutil.rmtree(classes, ignore_errors=True)
    # The frameworks' jars name files and annotations that are not on the class path.
    options = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "--release", "17"]
    # With this, joining strings does not cost each JVM the start of its method handles.
    options += ["-XDstringConcat=inline"]
    subprocess.run(["javac", *options, "-cp", f"{framework.library}/*", "-d", classes, *sources], check=True)
    subprocess.run(["jar", "--create", "--file", framework.jobs, "-C", classes, "."], check=True)


def build(needed: list[Framework], hadoop_version: str) -> None:
    TARGET.mkdir(exist_ok=True)
    with (TARGET / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for framework in needed:
            fetch(framework, hadoop_version)
            compile_jobs(framework)


def archive_classes(framework: Framework, class_lists: list[Path]) -> None:
    """Makes the archive from the lists of the classes that JVMs loaded."""
    # A JVM that was killed can leave half a line at the end.
    lines = dict.fromkeys(line for path in class_lists for line in path.read_text().split("\n")[:-1])
    merged = framework.home / "classes.list"
    merged.write_text("".join(f"{line}\n" for line in lines))
    unfinished = framework.archive.with_suffix(".part")
    options = ["-Xshare:dump", f"-XX:SharedClassListFile={merged}", f"-XX:SharedArchiveFile={unfinished}"]
    with (framework.home / "archive.log").open("w") as log:
        subprocess.run([java_home() / "bin/java", *options, "-cp", framework.class_path()], stdout=log, check=True)
    unfinished.replace(framework.archive)
