"""Chains the stages that a population's profile turns on."""

from ethostream.services.pipeline.alerts.job import AlertsJob, HerdJob
from ethostream.services.pipeline.classifier import ClassifierStage
from ethostream.services.pipeline.diary import DiaryStage
from ethostream.services.pipeline.haulouts import HauloutStage
from ethostream.services.pipeline.names import (
    ALERTS,
    CLASSIFIER,
    DIARY,
    HAULOUT_COUNTER,
    HERD,
    PATTERNS,
    SMOOTHER,
    SPOT_FINDER,
    TRACKER,
    WATCH,
)
from ethostream.services.pipeline.patterns.job import PatternsJob
from ethostream.services.pipeline.smoother import SmootherStage
from ethostream.services.pipeline.spots import SpotsStage
from ethostream.services.pipeline.tracker import TrackerStage
from ethostream.services.pipeline.watch import WatchStage
from ethostream.services.profiles import Profile
from ethostream.streams.core.job import TableJob
from ethostream.streams.core.stage import Plan, Population, Stage


def plan_for(population: Population) -> Plan:
    profile = Profile.model_validate_json(population.profile)
    stages: dict[str, Stage] = {SMOOTHER: SmootherStage(profile.smoother, population.versions.get(SMOOTHER, ()))}
    jobs: dict[str, PatternsJob] = {}
    if profile.classifier:
        stages[CLASSIFIER] = ClassifierStage(profile.classifier, population.versions.get(CLASSIFIER, ()))
    if profile.tracker:
        if profile.tracker.formulation == "haulout":
            stages[HAULOUT_COUNTER] = HauloutStage(profile.tracker)
        stages[TRACKER] = TrackerStage(profile.tracker, CLASSIFIER in stages, population.versions.get(TRACKER, ()))
    if profile.spots:
        stages[SPOT_FINDER] = SpotsStage(profile.spots)
        if profile.patterns:
            jobs[PATTERNS] = PatternsJob(profile.patterns, profile.spots)
    table_jobs: dict[str, TableJob] = {}
    if alerts := profile.alerts:
        stages[WATCH] = WatchStage(alerts, profile.smoother.errors, population.reference_data)
        table_jobs[ALERTS] = AlertsJob(alerts)
        if profile.classifier and (alerts.activity or alerts.separated):
            stages[DIARY] = DiaryStage()
        if DIARY in stages or (alerts.off_pattern and jobs):
            table_jobs[HERD] = HerdJob(alerts, jobs.get(PATTERNS))
    return Plan(stages, jobs, table_jobs, profile.quiet_after, surrounded=[WATCH])
