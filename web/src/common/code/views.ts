import { onDemand } from "../demand";

export const Diff = onDemand(async () => (await import("./diff")).Diff);
export const CodeView = onDemand(async () => (await import("./diff")).CodeView);
