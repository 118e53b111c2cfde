// Starts the page, and shows the view that the address names.

import { onKeyNeeded } from "./client/api.js";
import { askForKey } from "./inputs/key.js";
import { findElement } from "./support/dom.js";
import { hideJobs, showJobs } from "./views/jobs.js";
import { showReference } from "./views/reference.js";
import { startWorkbench } from "./views/workbench.js";

const VIEWS = ["solve", "jobs", "api"];

function showView() {
  const current = VIEWS.find((view) => location.hash === `#${view}`) ?? VIEWS[0];
  for (const view of VIEWS) {
    findElement("main", `${view}-view`).hidden = view !== current;
    const link = document.querySelector(`nav [href="#${view}"]`);
    link?.setAttribute("aria-current", view === current ? "page" : "false");
  }
  hideJobs();
  if (current === "jobs") {
    showJobs();
  } else if (current === "api") {
    showReference();
  }
}

onKeyNeeded(askForKey);
addEventListener("hashchange", showView);
showView();
startWorkbench();
