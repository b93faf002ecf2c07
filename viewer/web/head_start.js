// Sets the server to work on the timeline while the rest of the page is still loading.

import { readAddress } from "./address.js";
import { ask } from "./server.js";

// The timeline's tab asks again, and shows any failure.
if (readAddress().tab === "timeline") ask("timeline", null).catch(() => undefined);
