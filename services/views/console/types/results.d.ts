// What the console and the report draw. It is made in services/views/chart_data, and these must follow it.
// A time that is a number is in milliseconds.

interface Abilities {
  kinds: Kind[];
  patterns: boolean;
  fences: boolean;
  quiet_after: number;
}

interface Population extends Abilities {
  name: string;
}

interface Animal extends ByKind<number> {
  name: string;
  heard: number | null;
  time: number | null;
  lon: number | null;
  lat: number | null;
  radius95_m: number | null;
  behaviour_chance?: number | null;
  states_chance?: number | null;
  /** How long before the last fix each estimate ends. */
  behaviour_behind_min?: number;
  states_behind_min?: number;
  group: string | null;
  fate: string | null;
  /** Each is a longitude, a latitude and a time. */
  trail: number[][];
}

interface Alert {
  id: number;
  animal: string | null;
  now?: { time: string; lon: number; lat: number; out_m: number | null } | null;
  kind: string;
  reason: string;
  urgent: boolean;
  opened: string;
  closed: string | null;
  acknowledged: string | null;
  withdrawn?: boolean;
}

interface HomeRange {
  geometry: Outline | null;
  properties: {
    level: number;
    area_km2: number | null;
    low95_km2: number | null;
    high95_km2: number | null;
    start: string | null;
    end: string | null;
    fixes: number;
    effective_fixes: number | null;
    note: string | null;
  };
}

interface Zone {
  id: string;
  geometry: Outline;
  properties: {
    name: string;
    keep_out: boolean;
    kind: "keep-in" | "keep-out" | "shared" | "housing" | "water";
    group: string | null;
    start: string | null;
    end: string | null;
    ended?: boolean;
  };
}

interface Track extends ByKind<number[]> {
  time: number[];
  lon: number[];
  lat: number[];
  raw_lon: number[];
  raw_lat: number[];
  radius95_m: number[];
  outlier: number[];
}

interface Timeline {
  since: number;
  until: number;
  fixes: number;
  outliers: number;
  track: Track;
  lanes: { [name: string]: number[][] };
  haulouts: { start: number[]; end: number[] };
  labels: { start: number[]; end: number[]; behaviour: number[] };
  periods: ByKind<Periods>;
}

type Estimate = [share: number, low95: number | null, high95: number | null];

interface Periods {
  every: number;
  start: number[];
  observed_h: number[];
  estimates: Estimate[][];
}

interface PeriodPoint {
  start: number;
  share: number;
  low: number;
  high: number;
  hours: number;
}

interface Budgets {
  budgets: {
    group: string | null;
    daylight: string | null;
    animals: number;
    observed_h: number;
    unknown_share: number;
    estimates: Estimate[];
  }[];
  periods: Periods;
  sampled?: number | null;
}

interface Cells {
  cell_m: number;
  width: number;
  height: number;
  lon: number[];
  lat: number[];
  hours: number[][];
}

interface RouteStage {
  lon: number;
  lat: number;
  name: string | null;
  min_stay_days: number;
  median_stay_days: number;
  max_stay_days: number;
  arrival_day: string;
  hull: Outline;
}

interface Route {
  group: string | null;
  rank: number;
  headline: boolean;
  route: number | null;
  single_place: boolean;
  provisional: boolean;
  animals: number;
  names: string[];
  stages: RouteStage[];
}

interface Patterns {
  routes: Route[];
  patterns: number;
  capped: boolean;
  window: { start: string; end: string } | null;
}

// The report

interface ReportData {
  abilities: Abilities;
  since: number;
  until: number;
  counts: { animals: number; fixes: number; outliers: number; rejected: number; alerts: number | null };
  kinds: ByKind<Budgets>;
  animals: ReportAnimal[];
  alerts: Alert[];
  /** `ReportMaps`, packed. Null where there are only motion sensors. */
  maps: string | null;
}

interface ReportAnimal {
  name: string;
  fixes: number;
  alerts: number;
  observed: number;
  budget: ByKind<Estimate[] | null>;
  /** A `Timeline`, packed. */
  story: string | null;
}

interface ReportMaps {
  tracks: Pick<Track, "lon" | "lat">[];
  coasts: Coast[];
  zones: Zone[];
  patterns: Patterns | null;
  land_use: ByKind<Cells | null>;
}
