"""The chain of all stages and jobs, and the plan that a population's profile makes of it."""

from ethostream.services.pipeline import (
    classifier,
    diary,
    haulouts,
    motion,
    motion_diary,
    smoother,
    spots,
    tracker,
    watch,
)
from ethostream.services.pipeline.alerts import alerts_job, herd_job
from ethostream.services.pipeline.patterns import patterns_job
from ethostream.services.profiles import Profile
from ethostream.streams.core.population import PopulationConfig
from ethostream.streams.core.stage import INTAKE
from ethostream.streams.runtime.plan import Plan, TableJob, Topology

STAGE_DECLARATIONS = tuple(
    each.DECLARATION for each in (motion, motion_diary, watch, smoother, classifier, haulouts, tracker, spots, diary)
)
"""Each comes after those whose output it reads."""
JOB_DECLARATIONS = tuple(each.DECLARATION for each in (alerts_job, patterns_job, herd_job))

JOBS = tuple(job.name for job in JOB_DECLARATIONS)
STAGES = (INTAKE, *(stage.name for stage in STAGE_DECLARATIONS), *JOBS)
"""All that users know as stages, in the order of the chain."""
PUBLISHER = "publisher"
"""On Kafka, the worker that copies the result tables to JSON topics."""
RESULT_TABLES = {stage.table.stream.name: stage.table for stage in STAGE_DECLARATIONS if stage.table}
RETAINERS = [each.retains for group in (STAGE_DECLARATIONS, JOB_DECLARATIONS) for each in group if each.retains]


def plan_for(config: PopulationConfig) -> Plan:
    profile = Profile.model_validate_json(config.profile)
    stages = {each.name: stage for each in STAGE_DECLARATIONS if (stage := each.build(profile, config))}
    built = {each.name: job for each in JOB_DECLARATIONS if (job := each.build(profile))}
    jobs = {name: job for name, job in built.items() if not isinstance(job, TableJob)}
    table_jobs = {name: job for name, job in built.items() if isinstance(job, TableJob)}
    return Plan(stages, jobs, table_jobs, profile.quiet_after)


TOPOLOGY = Topology(STAGES, JOBS, [each.name for each in STAGE_DECLARATIONS if each.reads_reference_data], plan_for)
