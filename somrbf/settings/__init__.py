"""Each setting, declared once. The command line, the Prefect form and the reference page come from here."""

# ruff: noqa: F401
from somrbf.settings.base import RunSettings, Settings
from somrbf.settings.design import (
    CampaignSettings,
    DesignSettings,
    OptimizeSettings,
    SavedModelSettings,
    SensitivitySettings,
    SuggestSettings,
)
from somrbf.settings.export import ExportSettings
from somrbf.settings.models import MapSettings, ModelSettings
from somrbf.settings.operating import (
    CacheSettings,
    JobListSettings,
    RetrainJob,
    RetrainSettings,
    RollbackSettings,
    ScoreJob,
    ScoreSettings,
    ServeSettings,
    Timetable,
)
from somrbf.settings.studies import PRESETS, StudySettings, SweepSettings
from somrbf.settings.tables import (
    CompareSettings,
    FitSettings,
    PredictSettings,
    TableMapSettings,
    TableSettings,
    ValidationSettings,
)

FLOW_SETTINGS: dict[str, type[Settings]] = {
    "study": StudySettings,
    "sweep": SweepSettings,
    "compare": CompareSettings,
    "fit": FitSettings,
    "map": TableMapSettings,
    "design": DesignSettings,
    "suggest": SuggestSettings,
    "optimize": OptimizeSettings,
    "campaign": CampaignSettings,
    "sensitivity": SensitivitySettings,
    "retrain": RetrainSettings,
    "score": ScoreSettings,
}
