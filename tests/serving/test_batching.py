"""Concurrent turns run stage by stage, and stay independent."""

import asyncio

from dihana_dm.serving.http.batching import StageBatcher


def test_run_stages_interleaves_jobs_and_confines_error():
    batcher, trace, error = StageBatcher(), [], ValueError("b failed")

    def generate_stages(name, stage_count):
        for index in range(stage_count):
            trace.append(f"{name}{index}")
            yield
        if name == "b":
            raise error
        return name

    async def run_jobs():
        jobs = [generate_stages(*job) for job in [("a", 2), ("b", 1), ("c", 3)]]
        return await asyncio.gather(*map(batcher.run_stages, jobs), return_exceptions=True)

    assert asyncio.run(run_jobs()) == ["a", error, "c"]
    assert trace == ["a0", "b0", "c0", "a1", "c1", "c2"]
