// The types that the console's modules share. Only the type check reads this file.
// The data is made in services/views/chart_data, and these must follow it. A time that is a number is in milliseconds.

/** What an element can hold. Anything false but 0 is left out. */
type Child = Node | string | number | boolean | null | undefined | Child[];
type Attributes = { [name: string]: unknown };
type TagOf<Selector> = Selector extends `${infer Tag}.${string}` ? Tag : Selector;
/** The element that a selector such as "button.primary" makes. */
type ElementOf<Selector> =
  TagOf<Selector> extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[TagOf<Selector>] : HTMLElement;
type Time = number | string | Date;
type Kind = "behaviour" | "states";
type ByKind<Value> = { [kind in Kind]?: Value };

interface Category {
  name?: string;
  colour: string;
  shape?: string;
}

interface Colouring {
  title: string;
  categories: Category[];
  of(animal: Animal): Category;
}

interface Column<Item> {
  title: string;
  width: string;
  text(item: Item): string;
  order?(item: Item): number;
  show?(item: Item): Child;
}

// Maps

type Pen = CanvasRenderingContext2D;
type View = ReturnType<typeof import("./static/map/view.js").viewOf>;
type Point = { x: number; y: number };
/** Longitude, then latitude. */
type Place = number[];
/** West, south, east and north. */
type Box = number[];
type Outline = import("geojson").Polygon | import("geojson").MultiPolygon;
type Paint = (pen: Pen, view: View) => void;
type Scale = (value: number) => number;

interface Coast {
  box: Box;
  true_to: number;
  rings: { land: boolean; points: number[] }[];
}

interface Tiles {
  url: string;
  credit: string;
}

interface Ground {
  tiles?: Tiles | null;
  /** The shores that it has for a box. It calls `arrived` if better ones come. */
  coast(box: Box, arrived: () => void): Coast | null;
}

interface MapOptions {
  ground: Ground;
  label: string;
  paint: Paint;
  describe?(point: Point, view: View): Child;
  inPage?: boolean;
}

// Results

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
}

interface Zone {
  id: number;
  geometry: Outline;
  properties: {
    name: string;
    keep_out: boolean;
    kind: "keep-in" | "keep-out" | "shared" | "housing";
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
  /** `ReportMaps`, packed. */
  maps: string;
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

// The live console

type Api = ReturnType<typeof import("./static/live/api.js").connect>;
type Herd = import("./static/live/herd.js").Herd;
type Refusal = import("./static/live/api.js").Refusal;

interface Session {
  role: "ingest" | "viewer" | "admin";
  populations: Population[];
  tiles: Tiles | null;
}

/** What each page is given. Its `signal` aborts when the user leaves it. */
interface Context {
  /** For the population's own routes. */
  api: Api;
  service: Api;
  population: Population;
  herd: Herd;
  ground: Ground;
  link(page: string, animal?: string): string;
  /** The animal that the address names. */
  subject: string | null;
  admin: boolean;
  signal: AbortSignal;
}

/** What each path answers to a GET. */
interface Answers {
  alerts: { items: Alert[] };
  coast: Coast;
  deployments: Deployment[];
  imports: { items: Import[]; next: string | null };
  moves: Move[];
  absences: Absence[];
  session: Session;
  status: Status;
  zones: { features: Zone[] };
  "pictures/agreement": Agreement;
  "pictures/animal": AnimalDetails;
  "pictures/health": Health;
  "pictures/now": Snapshot;
  "pictures/population": {
    animals: number;
    kinds: ByKind<Budgets & { since: number; until: number; land_use: Cells | null }>;
  };
  "pictures/routes": Patterns;
  "pictures/trails": { length: number; trails: [name: string, trail: Animal["trail"]][] };
}

interface FormOptions {
  verb: string;
  submit(values: object, form?: HTMLFormElement): Promise<string | void>;
  others?: Child;
  problem?: string;
}

/** How a file would be read. */
interface Preview {
  problem: string | null;
  header: string[];
  rows: string[][];
  fields: string[];
  tables: {
    source: string;
    layout: string;
    rows: number;
    rejected: number;
    reasons: string[];
    columns: Record<string, string[]>;
    unused: string[];
    records: Record<string, string | number | null>[];
  }[];
  animals: string[];
  animal_count: number;
  zones: string[];
  notes: string[];
}

/** An upload from the choice of its file to its outcome. */
interface Draft {
  file?: File;
  options: Record<string, string>;
  /** The columns that the user has chosen, by field. */
  columns: Record<string, string[]>;
  preview?: Preview;
  /** What the service is doing with the file. */
  busy?: "Reading" | "Storing";
  problem?: string;
  stored?: { tables?: Preview["tables"]; zones?: string[]; notes: string[] };
  /** Counts the requests for a preview, of which only the last one's answer is shown. */
  asked: number;
  show(): void;
}

interface PollOptions {
  everyMs: number | (() => number);
  longestMs?: number;
  signal: AbortSignal;
  failed(error: Refusal): unknown;
}

interface Deployment {
  device: string;
  animal: string;
  start: string | null;
  end: string | null;
  /** False for one that only the newest fixes imply. */
  stated?: boolean;
}

interface Import {
  id: number;
  name: string;
  received: string;
  records: number;
  first: string | null;
  last: string | null;
  undone: string | null;
}

interface Move {
  group: string | null;
  zones: string[];
  start: string;
  settled: string;
  end: string | null;
}

interface Absence {
  animal: string;
  kind: "transit" | "store";
  start: string;
  end: string | null;
}

interface Snapshot {
  now: number;
  turn: number;
  generation: number;
  news: string;
  animals: { [field in Exclude<keyof Animal, "trail">]?: Animal[field][] };
}

interface AnimalDetails {
  animal: string;
  group: string | null;
  fate: { fate: string; time: string } | null;
  attributes: { [name: string]: string };
  devices: string[];
  last_heard: string | null;
  alerts: Alert[];
  story: (Timeline & { starts_earlier: boolean; budget: ByKind<Estimate[] | null> }) | null;
}

interface Agreement {
  labels: number;
  scored: number;
  right: number;
  confusion: number[][] | null;
  curve: number[];
  run: number;
  least_examples: number;
  model: { version: number; examples: number; trust: number } | null;
  newest: { animal: string; time: string; behaviour: number; guess: number }[];
}

interface TaskReport {
  name: string;
  problem: string | null;
  last_success: string | null;
}

interface Status {
  backlog: number;
  feeds: TaskReport[];
  receivers: TaskReport[];
}

interface Health {
  failing: string[];
  outage: string | null;
  stages: { stage: string; messages: number; animals: number }[] | null;
  rejected: number;
  causes: { example: string; count: number }[];
  rejections: {
    source: string;
    row: number | null;
    reason: string;
    animal: string | null;
    received: number;
    content: string;
  }[];
  unsent: number;
  letters: { receiver: string; title: string; attempts: number; problem: string; written: number }[];
}
