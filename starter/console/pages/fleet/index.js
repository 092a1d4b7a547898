// Every cluster that the caller can see, at a glance.
import { list } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { holdsAnywhere, session } from "../../lib/session.js";
import { field, input, select } from "../../parts/controls.js";
import { icon } from "../../parts/icons.js";
import { empty, heading, notice } from "../../parts/surfaces.js";
import { clusterTable } from "./clusters.js";
import { openOperations, tiles } from "./summary.js";

const LARGEST_PAGE = 1000;
const CLUSTERS_ASKED_A_SECOND = 2;
const CLUSTERS_RECALLED_A_SECOND = 30;

export default async function fleet(page) {
  page.title("Fleet");
  const projects = (await list("/projects")).map((each) => each.name);
  const filters = filterForm(projects, page.query, (chosen) => {
    page.setQuery(chosen);
    view.refresh();
  });

  async function load() {
    const { project, selector } = page.query;
    try {
      return {
        clusters: await list("/clusters", { project, selector, limit: LARGEST_PAGE }),
        isFiltered: project || selector,
      };
    } catch (error) {
      if (error.status !== 400 && error.status !== 404) throw error;
      return { clusters: [], isFiltered: true, problem: error.message };
    }
  }

  function filterBy(selector) {
    filters.elements.selector.value = selector;
    filters.requestSubmit();
  }

  function draw({ clusters, isFiltered, problem }) {
    if (!clusters.length && !isFiltered)
      return [heading("Fleet"), h("section.card", welcome(projects))];
    const inProjects = counted(new Set(clusters.map((each) => each.project)).size, "project");
    const unsupported = clusters.filter((each) => each.endOfSupport?.ended).length;
    const about = [
      `${counted(clusters.length, "cluster")} in ${inProjects}`,
      unsupported > 0 && `, ${unsupported} past the end of support`,
    ];
    return [
      heading("Fleet", { about, actions: newClusterLink() }),
      filters,
      problem && notice("bad", "The filter cannot be used", problem),
      clusters.length > 0 && [
        tiles(clusters),
        openOperations(clusters),
        clusterTable(clusters, filterBy),
      ],
      !clusters.length &&
        !problem &&
        h("section.card", empty("No cluster matches", "Try another project, or fewer labels.")),
    ];
  }

  const view = await page.live(load, draw, pace);
}

/** A cluster with `seenAt` was not asked. A filter that was refused would be refused again. */
function pace({ clusters, problem }) {
  if (problem) return null;
  const usual = clusters.some((cluster) => cluster.operations.length) ? 4 : 10;
  const asked = clusters.filter((cluster) => !cluster.seenAt).length;
  const recalled = clusters.length - asked;
  return Math.max(usual, asked / CLUSTERS_ASKED_A_SECOND + recalled / CLUSTERS_RECALLED_A_SECOND);
}

function filterForm(projects, { project = "", selector }, apply) {
  function onsubmit(event) {
    event.preventDefault();
    apply(Object.fromEntries(new FormData(element)));
  }
  const submit = () => element.requestSubmit();
  const labels = {
    type: "search",
    value: selector,
    placeholder: "env=prod,tier!=edge",
    oninput: ({ target }) => target.value || submit(),
  };
  const element = h(
    "form.filters",
    { role: "search", onsubmit },
    field(
      "Project",
      select("project", [["", "All projects"], ...projects], project, { onchange: submit }),
    ),
    field("Labels", input("selector", labels)),
    h("button.button", { type: "submit" }, "Filter"),
  );
  return element;
}

function newClusterLink() {
  return (
    holdsAnywhere("operator") &&
    h("a.button.primary", { href: "#/new" }, icon("plus"), "New cluster")
  );
}

function welcome(projects) {
  if (!projects.length)
    return empty(
      "You are in no project yet",
      `Ask a project's admin to give ${session.caller.name} a role.`,
    );
  const link = newClusterLink();
  const text = link
    ? "Create one on a cloud or on your own machines, or import one that you have."
    : "An operator of your project can create one.";
  return empty("No clusters yet", text, link);
}
