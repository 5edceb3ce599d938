// The live console, and what the service answers it.

type Api = ReturnType<typeof import("../static/live/api.js").connect>;
type Herd = import("../static/live/herd.js").Herd;
type Refusal = import("../static/live/api.js").Refusal;

interface Session {
  role: "ingest" | "viewer" | "admin";
  of_service: boolean;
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
  link(page: string, more?: object): string;
  /** The animal that the address names. */
  subject: string | null;
  /** All that the address says. */
  query: URLSearchParams;
  admin: boolean;
  /** Whether the token is for all populations. */
  ofService: boolean;
  /** Asks afresh what the token and its populations can do. */
  reopen(): Promise<void>;
  /** Goes to the set-up of one that has just been added. */
  openPopulation(name: string): Promise<void>;
  sendLabels(): Promise<void>;
  signal: AbortSignal;
}

/** What each path answers to a GET. */
interface Answers {
  [alert: `alerts/${number}`]: Alert;
  coast: Coast;
  deployments: Deployment[];
  imports: { items: Import[]; next: string | null };
  moves: Move[];
  absences: Absence[];
  ranges: { features: HomeRange[] };
  "roll-call": RollCall;
  session: Session;
  /** The first is the service's, and the second a population's. */
  settings: ServiceSettings & PopulationSettings;
  tokens: Token[];
  status: Status;
  zones: { features: Zone[] };
  "pictures/agreement": Agreement;
  "pictures/alerts": { open: Alert[]; ended: Alert[]; mutes: Mute[] };
  "pictures/paddocks": Paddocks;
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
  style?: string;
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

interface Mute {
  animal: string | null;
  kind: string | null;
  until: string;
}

interface Label {
  animal: string;
  behaviour: string;
  time: string;
}

/** The newest so many days, of which 0 are all; or whole days between two dates. */
interface Period {
  days?: number;
  from?: string;
  to?: string;
}

/** The period that the service was asked for, and the times of the animal's first and newest fixes. */
interface Extent {
  since: number;
  until: number;
  first: number;
  newest: number;
}

/** A zone while it is drawn. Its rings are open. */
interface ZoneDraft {
  old: { name: string; id: string } | null;
  rings: Place[][][];
  values: { name: string; kind: string; group: string };
}

interface Paddocks {
  until: number | null;
  zones: { zone: string; state: string; words: string }[];
}

interface Missed {
  animal: string;
  last: string | null;
}

interface RollCall {
  time: string;
  since: string;
  dormant: boolean;
  heard: number;
  unheard: Missed[];
  away: number;
  low_battery: { animal: string; level: string | null }[];
  watered: number;
  unwatered: Missed[] | null;
}

interface Snapshot {
  now: number;
  turn: number;
  generation: number;
  news: number;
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
  extent: Extent | null;
  story: (Timeline & { budget: ByKind<Estimate[] | null> }) | null;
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
  receivers: number;
  unsent: number;
  letters: { receiver: string; title: string; attempts: number; problem: string; written: number; given_up: boolean }[];
}
