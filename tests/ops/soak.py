"""A long run with churn, cheats and nuisances, and then a storm of reconnections.

Usage: soak.py FOLDER_OF_BINARIES [MINUTES]
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from rig import Server, conclude, scrape, serve

TABLES = """
record.folder = "recordings"
scene = [{ name = "field", size = [1500, 1500] }]
"""
SOAK = """--bots 3000 --witnesses 200 --churn 10 --nuisance stalled-reader,flood,half-open --nuisances 10
--cheat speed-3,provoke-pull-backs,reconnect --cheaters 10"""
STORM = "--bots 5000 --witnesses 200 --ramp 2000 --duration 10s --storm"
SAMPLE_S = 5
WARM_UP = 0.25
MOST_GROWTH = 0.05
# The grace period, and a little more.
SETTLE_S = 15


def run(server: Server, flags: str) -> tuple[Any, list[float]]:
    """The swarm's report, and the server's megabytes meanwhile."""
    megabytes = []
    with server.swarm(flags) as swarm:
        while swarm.poll() is None:
            megabytes.append(server.metrics()["process_resident_memory_bytes"] / 1e6)
            time.sleep(SAMPLE_S)
        report = swarm.communicate()[0].decode()
    print(report, flush=True)
    time.sleep(SETTLE_S)
    return json.loads(report), megabytes


def is_empty(server: Server) -> bool:
    names = (
        "waystride_units",
        "waystride_players",
        "waystride_online_players",
        "waystride_connections",
    )
    left = [value for series, value in server.metrics().items() if series.startswith(names)]
    return left == [0] * len(names)


def main(binaries: Path, minutes: int, folder: Path) -> None:
    with serve(binaries, folder, TABLES) as server, scrape(server, "15s") as prometheus:
        soak, megabytes = run(server, f"{SOAK} --duration {minutes}m")
        warm = megabytes[int(len(megabytes) * WARM_UP) :]
        first, last = (
            statistics.median(part) for part in (warm[: len(warm) // 3], warm[-len(warm) // 3 :])
        )
        print("MB in each minute:", [round(value, 1) for value in megabytes[:: 60 // SAMPLE_S]])
        counted = ("waystride_limit_hits", "waystride_closed", "waystride_tick_over", "process_cpu")
        print(
            {
                series: value
                for series, value in server.metrics().items()
                if value and series.startswith(counted)
            }
        )
        print(
            "recorded MB:", sum(file.stat().st_size for file in folder.glob("recordings/*")) / 1e6
        )
        alerts = prometheus.ask(
            "query", query=f'max_over_time(ALERTS{{alertstate="firing"}}[{minutes + 1}m])'
        )
        print("alerts that fired:", [series["metric"] for series in alerts["result"]], flush=True)
        checks = {
            "no honest bot was corrected or dropped, no view was wrong, and no nuisance stayed": soak[
                "passed"
            ],
            "cheats were corrected": soak["cheat_corrections"] > 0,
            "each kind of nuisance was dropped": len(soak["nuisances_dropped"]) == 3,
            f"memory is flat after the warm-up: {first:.1f} MB, then {last:.1f}": last
            <= first * (1 + MOST_GROWTH),
            "nothing is left after the soak": is_empty(server),
        }
        storm, _ = run(server, STORM)
        seconds = storm["storm_seconds"]
        checks[f"all 5,000 are back in {seconds} s"] = storm["passed"] and seconds <= 10
        checks["nothing is left after the storm"] = is_empty(server)
    conclude(checks)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 20, Path(scratch))
