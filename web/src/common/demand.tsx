import { signal } from "@preact/signals";
import { type Attributes, type ComponentType, h } from "preact";
import { ErrorCallout } from "./feedback";

const loaders: (() => void)[] = [];

/** Makes a component whose code is a file of its own, so that the first screen does not wait for it. */
export function onDemand<Props>(load: () => Promise<ComponentType<Props>>) {
  const loaded = signal<ComponentType<Props> | undefined>(undefined);
  const failure = signal<Error | undefined>(undefined);
  let loading: Promise<unknown> | undefined;
  const start = () =>
    void (loading ??= load().then(
      (component) => (loaded.value = component),
      () => (failure.value = new Error("This part of the page did not load. Reload the page.")),
    ));
  loaders.push(start);
  return (props: Props & Attributes) => {
    start();
    return loaded.value ? h(loaded.value, props) : <ErrorCallout error={failure.value} />;
  };
}

/** Call it once the first screen is drawn: each part is then there when wanted, even if the server has gone. */
export const loadTheRest = () => loaders.forEach((start) => start());
