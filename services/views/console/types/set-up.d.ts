// What the routes of set-up and access answer.

// biome-ignore lint/suspicious/noExplicitAny: the service's models check what a setting holds.
type Setting = any;

/** A feed or a receiver. */
interface Connection {
  /** Null for one that is in a file. */
  id: number | null;
  kind: string;
  name: string;
  problem: string | null;
  /** The keys that are set, as in the files, without the secrets. */
  values: Record<string, Setting>;
  secrets: string[];
}

interface ServiceSettings {
  console: { address: string | null; tiles: string | null; tiles_credit: string | null; fixed: string[] };
  connections: Connection[];
}

interface PopulationSettings {
  name: string | null;
  time_zone: string;
  alerts: Record<string, Setting> | null;
  usual: Record<string, Setting>;
}

interface Token {
  id: number;
  role: Session["role"];
  population: string | null;
  note: string;
  created: string;
  own: boolean;
  invited_until: string | null;
}

interface Trial {
  since: string;
  until: string;
  animals: number;
  of_animals: number;
  kinds: { kind: string; present: number; proposed: number; present_urgent: number; proposed_urgent: number }[];
  gained: Alert[];
  lost: Alert[];
}
