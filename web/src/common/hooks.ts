import { useEffect, useState } from "preact/hooks";

interface Loaded<Value> {
  value?: Value;
  error?: Error;
  loading: boolean;
}

/** Loads when `inputs` change. The last value stays while the next loads, and a late answer is dropped. */
export function useLoad<Value>(load: () => Promise<Value>, inputs: unknown[]) {
  const [state, setState] = useState<Loaded<Value>>({ loading: true });
  const [round, setRound] = useState(0);
  useEffect(() => {
    let wanted = true;
    setState(({ value }) => ({ value, loading: true }));
    load().then(
      (value) => wanted && setState({ value, loading: false }),
      (error: Error) => wanted && setState({ error, loading: false }),
    );
    return () => {
      wanted = false;
    };
  }, [...inputs, round]);
  return { ...state, reload: () => setRound((last) => last + 1) };
}

/** Work that a person starts: `run` never rejects, and `busy` and `error` say how it is going. */
export function useAction<Arguments extends unknown[]>(work: (...args: Arguments) => Promise<unknown>) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error | undefined>(undefined);
  const run = async (...args: Arguments) => {
    setBusy(true);
    setError(undefined);
    await work(...args).catch(setError);
    setBusy(false);
  };
  return { run, busy, error };
}
