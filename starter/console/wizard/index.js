// The wizard: `#/new` for the cards, `#/new?card=eks&step=cluster` for a step, and `…/edit`.
import { clusterPath, get, list, path, queryString } from "../lib/api.js";
import { h, loadStyles, replace } from "../lib/dom.js";
import { prose } from "../lib/format.js";
import { clusterLink, editLink, operationLink } from "../lib/links.js";
import { holds } from "../lib/session.js";
import { empty, notice } from "../parts/surfaces.js";
import { showCards } from "./cards.js";
import { Draft } from "./draft.js";
import { showImport } from "./importing.js";
import { showStep } from "./steps.js";

const forms = new Map();
let cards = null;

export default async function wizard(page) {
  const show = page.params.cluster ? edit : create;
  await Promise.all(["wizard", "fields", "editor"].map((name) => loadStyles(`/console/wizard/${name}.css`)));
  await show(page);
}

async function formOf(provider, driver) {
  const where = path`/forms/${provider}` + queryString({ driver });
  if (!forms.has(where)) forms.set(where, await get(where));
  return forms.get(where);
}

async function create(page) {
  const projects = (await list("/projects")).map(({ name }) => name).filter((name) => holds("operator", name));
  if (!projects.length) return refuse(page, "You are an operator of no project. Ask a project's admin for that role.");
  if (!cards || !page.query.card) cards = await get("/forms");
  const card = cards.find(({ id, unavailable }) => id === page.query.card && !unavailable);
  if (!card) return showCards(page, cards);

  const project = [page.query.project, "default", projects[0]].find((name) => projects.includes(name));
  const isKubeconfig = card.provider === "imported";
  const first = isKubeconfig ? null : await formOf(card.provider, card.driver);
  const bare = { metadata: {}, spec: { provider: card.provider } };
  const draft = new Draft(card.id, { project, document: card.group === "import" ? bare : first.start });
  if (!projects.includes(draft.project) || !draft.touched) draft.project = project;
  const common = {
    page,
    draft,
    card,
    projects,
    trail: [
      ["Fleet", "#/"],
      ["New cluster", "#/new"],
    ],
  };
  if (card.group === "import") return showImport({ ...common, form: first });
  const link = (step) => `#/new${queryString({ card: card.id, project: page.query.project, step })}`;
  await showStep({ ...common, formOf, link, title: `New ${card.label} cluster` });
}

async function edit(page) {
  const { project, cluster } = page.params;
  const where = clusterPath(project, cluster);
  const [document, [last]] = await Promise.all([get(`${where}/spec`), get(`${where}/history`, { limit: 1 })]);
  if (!holds("operator", project)) return refuse(page, `Only an operator of project ${project} can change ${cluster}.`);
  const base = JSON.stringify(document);
  const draft = new Draft(where, { project, document, editing: cluster, base });
  const failed = last?.state === "failed" && ["create", "apply"].includes(last.kind) && last;
  const stale =
    "The stored spec has changed since you began. Applying yours would undo that change. Start over to take it up.";
  await showStep({
    page,
    draft,
    formOf,
    title: `Edit ${cluster}`,
    trail: [
      ["Fleet", "#/"],
      [cluster, clusterLink(project, cluster)],
    ],
    link: (step) => editLink(project, cluster) + queryString({ step }),
    isRetry: Boolean(failed),
    notices: [
      failed &&
        notice(
          "warn",
          `${failed.title} failed`,
          prose(failed.message ?? ""),
          h("p", h("a", { href: operationLink(failed) }, "See the operation")),
        ),
      draft.base !== base && notice("warn", null, stale),
    ],
  });
}

function refuse(page, why) {
  page.title("Not allowed");
  replace(
    page.root,
    h("section.card", empty("This needs the operator role", why, h("a.button", { href: "#/" }, "Back to the fleet"))),
  );
}
