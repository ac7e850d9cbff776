// A table that shows its first rows, and keeps its search and sort in the address.

const MORE_ROWS = 50;
const PRINTED_ROWS = 2000;
const STILL_MS = 2000; // for which rows keep their order after the pointer has moved over them

const byName = new Intl.Collator("en", { numeric: true }).compare;
const folded = (text) => text.trim().normalize("NFKC").toLowerCase();

function sorted(rows, keyOf, sign) {
  const isBlank = (key) => key == null || Number.isNaN(key);
  const keyed = rows.map((row) => [keyOf(row), row]);
  keyed.sort(([a], [b]) => {
    if (isBlank(a) || isBlank(b)) return isBlank(a) - isBlank(b);
    return sign * (typeof a === "string" ? byName(a, b) : a - b);
  });
  return keyed.map(([, row]) => row);
}

/** Returns the rows whose name contains the text: exact matches, then prefixes, then the rest. */
function found(rows, text) {
  const rank = (name) => (name === text ? 0 : name.startsWith(text) ? 1 : 2);
  const matches = rows.filter(({ name }) => folded(name).includes(text));
  return sorted(matches, ({ name }) => rank(folded(name)), 1);
}

class Table {
  constructor(parent, id, { title, first = 10, findLabel }) {
    Object.assign(this, { first, limit: first, findLabel, order: [], pointedAt: -Infinity });
    const prefix = id === "group" ? "" : `${id}-`;
    [this.findName, this.sortName] = [`${prefix}find`, `${prefix}sort`];
    this.size = el("small", {});
    this.search = el("input", { type: "search", placeholder: findLabel, "aria-label": findLabel });
    [this.head, this.body] = [el("thead", {}), el("tbody", {})];
    this.remark = el("span", {});
    this.more = el("button", { type: "button" }, "Show more");
    this.section = el(
      "section",
      { id: `${id}-table`, hidden: "" },
      title && el("div", { class: "heading" }, el("h2", {}, title, this.size), this.search),
      el("div", { class: "card scroll" }, el("table", {}, this.head, this.body)),
      el("div", { class: "foot note" }, this.remark, this.more),
    );
    parent.append(this.section);
    this.listen();
  }

  listen() {
    const change = (changes) => address.go(address.with(changes), "replace");
    this.search.oninput = () => change({ [this.findName]: this.search.value || null });
    this.head.onclick = ({ target: { value } }) => {
      const sort = address.get(this.sortName);
      if (value)
        change({
          [this.sortName]: sort === value ? `-${value}` : sort === `-${value}` ? null : value,
        });
    };
    this.more.onclick = () => {
      const next = this.limit;
      this.limit += MORE_ROWS;
      this.show(this.content);
      if (this.more.hidden && this.body.rows[next]) $("a", this.body.rows[next])?.focus();
    };
    this.body.onpointermove = this.body.onpointerdown = () => {
      this.pointedAt = performance.now();
    };
    addEventListener("hashchange", () => (this.pointedAt = -Infinity), true);
  }

  /** `rows` come in their natural order, each with a `name`. A column has a `cell` for a row. */
  show(content) {
    this.content = content;
    this.section.hidden = !content;
    if (!content) return;
    const { rows, total, remark, empty } = content;
    const columns = content.columns.filter(Boolean);
    const text = address.get(this.findName) ?? "";
    const listed = this.arranged(rows, columns, folded(text));
    const shown = this.steadied(listed, isPrinting() ? PRINTED_ROWS : this.limit);

    const cells = (row) => columns.map((each) => el("td", { class: each.class }, each.cell(row)));
    const none = el("td", { colspan: columns.length }, text ? "None has such a name." : empty);
    const lines = shown.map((row) => el("tr", { "data-key": row.name }, cells(row)));
    fill(this.body, lines.length ? lines : el("tr", {}, none));
    fill(
      this.head,
      columns[0].title &&
        el(
          "tr",
          {},
          columns.map((each) => this.header(each)),
        ),
    );
    fill(this.size, total > 1 && count(total));
    this.search.hidden = !this.findLabel || (total <= this.first && !text);
    if (document.activeElement !== this.search) this.search.value = text;
    this.more.hidden = shown.length >= listed.length;
    const part =
      !this.more.hidden && `The first ${count(shown.length)} of ${count(listed.length)}. `;
    fill(this.remark, part, remark);
  }

  arranged(rows, columns, text) {
    const sort = address.get(this.sortName) ?? "";
    const column = columns.find(({ id }) => id === sort.replace(/^-/, ""));
    const inOrder = column ? sorted(rows, column.key, sort.startsWith("-") ? -1 : 1) : rows;
    return text ? found(inOrder, text) : inOrder;
  }

  /** Returns the rows to show, so that none moves from under the pointer or the focus. */
  steadied(listed, limit) {
    const named = (name) => listed.find((row) => row.name === name);
    const isPointed = performance.now() - this.pointedAt < STILL_MS || this.body.matches(":active");
    const isHeld = isPointed && limit === this.shownLimit;
    const shown = isHeld ? this.order.map(named).filter(Boolean) : listed.slice(0, limit);
    const focused = named($("tr:focus-within", this.body)?.dataset.key);
    if (focused && !shown.includes(focused)) shown.push(focused);
    [this.order, this.shownLimit] = [shown.map(({ name }) => name), limit];
    return shown;
  }

  header({ id, title, class: kind }) {
    const sort = { [id]: "ascending", [`-${id}`]: "descending" }[address.get(this.sortName)];
    const label = id ? el("button", { type: "button", value: id }, title) : title;
    return el("th", { class: kind, scope: "col", "aria-sort": sort }, label);
  }
}
