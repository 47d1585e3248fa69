import matplotlib.pyplot as plt
import yarnsim


def newest(round: yarnsim.Round) -> list[yarnsim.Container]:
    return sorted((c for c in round.containers if not c.is_am), key=lambda c: -c.since_ms)


runs = yarnsim.compare("mixed-jobs.toml", policies=["hadoop", newest, "oracle"], seeds=10).runs
runs = runs.replace({"oracle": "oracle (sees the future)"})
runs.plot.box(column="wasted_work_gb_s", by="preemption.policy", ylabel="Wasted work, GB-s")
plt.savefig("waste.png", bbox_inches="tight")
