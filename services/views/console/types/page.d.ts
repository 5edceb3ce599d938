// The types of elements, lists and maps. Only the type check reads this folder.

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
type View = ReturnType<typeof import("../static/map/view.js").viewOf>;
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
