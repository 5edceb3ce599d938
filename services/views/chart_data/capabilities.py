"""What a profile gives, so that a page shows only the pictures and controls that can work."""

from ethostream.services.profiles import Profile
from ethostream.services.views.chart_data.columns import ChartData


def capabilities(profile: Profile) -> ChartData:
    kinds = (("behaviour", profile.classifier), ("states", profile.tracker))
    return {
        "kinds": [kind for kind, stage in kinds if stage],
        "patterns": profile.patterns is not None,
        "fences": bool(profile.alerts and profile.alerts.fence),
        "quiet_after": profile.quiet_after // 1000,
    }
