// Builds elements. A string is always text, never markup, which is what keeps names and notes harmless.

/**
 * `h("p.note", { title }, "text", child)`. The attributes may be left out, and so may any child that is false.
 * @template {string} Selector
 * @param {Selector} selector @param {[(Attributes | Child)?, ...Child[]]} content
 * @returns {ElementOf<Selector>}
 */
export function h(selector, ...content) {
  return build((tag) => document.createElement(tag), selector, content);
}

/** @param {string} selector @param {[(Attributes | Child)?, ...Child[]]} content @returns {SVGElement} */
export function svg(selector, ...content) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, content);
}

/** @template {Element} Parent @param {Parent} element @param {...Child} children */
export function fill(element, ...children) {
  const flat = /** @type {any[]} */ (children).flat(Infinity);
  element.replaceChildren(...flat.filter((child) => child || child === 0));
  return element;
}

/**
 * Calls `resized` with the element's width and height when they change, and `gone` once it has left the page.
 * @template {Element} Watched
 * @param {Watched} element @param {(width: number, height: number) => void} resized
 */
export function watchSize(element, resized, gone = () => {}) {
  let shown = false;
  const observer = new ResizeObserver(() => {
    if (shown && !element.isConnected) {
      observer.disconnect();
      gone();
    } else if (element.clientWidth) {
      shown = true;
      resized(element.clientWidth, element.clientHeight);
    }
  });
  observer.observe(element);
  return element;
}

function build(create, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}
