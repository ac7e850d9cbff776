// The table of groups. They arrive worst first, and only one page of them is in the document.

const PAGE_ROWS = 15;
const listing = { sortBy: "Status", sign: 1, page: 0 };
const byName = new Intl.Collator("en", { numeric: true }).compare;

function groupColumns(view) {
  const figure = (title, field, format) => ({
    title,
    className: "number",
    key: (group) => group[field],
    cell: (group) => format(group[field]),
  });
  return [
    { title: "Group", key: (group) => group.name, cell: groupLink },
    { title: "Status", key: (group) => group.rank, cell: (group) => badge(group.level) },
    figure("Recent", "recent_coverage", percent),
    figure("Overall", "coverage", percent),
    figure(view.classifies ? "Set size" : "Width", "width", aligned),
    figure("Labels", "labels", count),
    figure("Outstanding", "pending", count),
    figure("Alarms", "n_alarms", count),
    {
      title: "Since about",
      key: ({ since }) => since && (since.time ?? since.label),
      cell: (group) => moment(group.since, view),
    },
  ];
}

function sorted(groups, key, sign) {
  return [...groups].sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (typeof a === "string" ? byName(a, b) : a - b);
  });
}

function headerCell({ title, className = "" }) {
  const cell = el("th", { className }, el("button", { type: "button", value: title }, title));
  if (title === listing.sortBy) cell.ariaSort = listing.sign > 0 ? "ascending" : "descending";
  return cell;
}

function showGroups(view, groups, total) {
  $("#groups").hidden = view.name != null || !groups.length;
  if ($("#groups").hidden) return;
  const columns = groupColumns(view);
  const query = $("#search").value.toLowerCase();
  const found = groups.filter(({ name }) => name.toLowerCase().includes(query));
  const { key } = columns.find(({ title }) => title === listing.sortBy);
  const lastPage = Math.max(Math.ceil(found.length / PAGE_ROWS) - 1, 0);
  listing.page = Math.min(listing.page, lastPage);
  const start = listing.page * PAGE_ROWS;
  const shown = sorted(found, key, listing.sign).slice(start, start + PAGE_ROWS);

  const row = (group) =>
    el(
      "tr",
      {},
      columns.map(({ cell, className = "" }) => el("td", { className }, cell(group))),
    );
  const nothing = el("tr", {}, el("td", { colSpan: columns.length }, "No group has such a name."));
  fill($("#groups thead"), el("tr", {}, columns.map(headerCell)));
  fill($("#groups tbody"), shown.length ? shown.map(row) : nothing);
  const part = groups.length < total ? `the worst ${count(groups.length)} of ` : "";
  fill($("#group-count"), part + count(total));
  fill(
    $("#page-place"),
    `${count(start + 1)}–${count(start + shown.length)} of ${count(found.length)}`,
  );
  $("#search").hidden = groups.length <= PAGE_ROWS && !query;
  $("#pager").hidden = lastPage === 0;
  $("#previous").disabled = listing.page === 0;
  $("#next").disabled = listing.page === lastPage;
}

function listenToGroups(redraw) {
  const change = (changes) => {
    Object.assign(listing, changes);
    redraw();
  };
  $("#search").oninput = () => change({ page: 0 });
  $("#previous").onclick = () => change({ page: listing.page - 1 });
  $("#next").onclick = () => change({ page: listing.page + 1 });
  $("#groups thead").onclick = ({ target: { value: sortBy } }) => {
    if (!sortBy) return;
    change({ sortBy, sign: sortBy === listing.sortBy ? -listing.sign : 1, page: 0 });
    $("#groups th[aria-sort] button").focus();
  };
}
