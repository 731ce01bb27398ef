import { useSignal } from "@preact/signals";
import { select } from "d3-selection";
import { zoom, type ZoomTransform, zoomIdentity, zoomTransform } from "d3-zoom";
import { Maximize, Minus, Plus } from "lucide-preact";
import type { ComponentChildren, RefObject } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { IconButton } from "../../common/button";

const MARGIN = 32;
const GRID = 20;
const SMALLEST_READABLE = 0.7;
/** Longer than a double click, whose first half opens the inspector. */
const SETTLE_MS = 400;

interface ViewportProps {
  width: number;
  height: number;
  /** The view is fitted again when this changes. */
  subject: string;
  /** The selected element is brought into view when this changes. */
  selection: string | undefined;
  /** How many nodes and edges the root graph has. */
  graphSize: number | undefined;
  onBackground: () => void;
  children: ComponentChildren;
}

/** Drag or scroll to pan; pinch or Ctrl+scroll to zoom. Moving renders none of the children again. */
export function Viewport({
  width,
  height,
  subject,
  selection,
  graphSize,
  onBackground,
  children,
}: ViewportProps) {
  const frame = useRef<HTMLDivElement>(null);
  const world = useRef<HTMLDivElement>(null);
  const percent = useSignal("100%");
  const moved = useRef(false);
  const target = () => select(frame.current!);

  const zooming = useMemo(
    () =>
      zoom<HTMLDivElement, unknown>()
        .scaleExtent([0.15, 2])
        .clickDistance(4)
        .filter((event: MouseEvent) =>
          event.type === "wheel"
            ? event.ctrlKey || event.metaKey
            : !event.button && event.type !== "dblclick" && !(event.target as Element).closest(".handle"),
        )
        .on(
          "zoom",
          ({ transform: { x, y, k }, sourceEvent }: { transform: ZoomTransform; sourceEvent?: Event }) => {
            moved.current ||= Boolean(sourceEvent);
            world.current!.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
            frame.current!.style.backgroundPosition = `${x}px ${y}px`;
            frame.current!.style.backgroundSize = `${GRID * Math.max(k, 0.7)}px ${GRID * Math.max(k, 0.7)}px`;
            percent.value = `${Math.round(k * 100)}%`;
          },
        ),
    [],
  );

  const pan = (x: number, y: number) => {
    const { k } = zoomTransform(frame.current!);
    zooming.translateBy(target(), x / k, y / k);
  };
  const scale = (factor: number) => {
    moved.current = true;
    zooming.scaleBy(target(), factor);
  };
  const fit = (smallest: number) => {
    moved.current = false;
    const { clientWidth, clientHeight } = frame.current!;
    const k = Math.max(
      smallest,
      Math.min(1, (clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height),
    );
    const [x, y] = [
      Math.max(MARGIN, (clientWidth - width * k) / 2),
      Math.max(MARGIN, (clientHeight - height * k) / 2),
    ];
    zooming.transform(target(), zoomIdentity.translate(Math.round(x), Math.round(y)).scale(k));
  };
  const bringIntoView = (element: Element | null | undefined) => {
    if (!element) return;
    element.scrollIntoView({ block: "nearest" });
    const [inner, outer] = [element.getBoundingClientRect(), frame.current!.getBoundingClientRect()];
    pan(
      shift(inner.left, inner.right, outer.left, outer.right),
      shift(inner.top, inner.bottom, outer.top, outer.bottom),
    );
  };
  const showSelection = () => bringIntoView(world.current?.querySelector("[aria-current=true]"));
  const onWheel = (event: WheelEvent) => {
    const list = (event.target as Element).closest("ul");
    if (event.ctrlKey || event.metaKey || (list && list.scrollHeight > list.clientHeight)) return;
    event.preventDefault();
    moved.current = true;
    pan(-event.deltaX, -event.deltaY);
  };

  useLayoutEffect(() => void target().call(zooming), []);
  useLayoutEffect(() => fit(SMALLEST_READABLE), [subject]);
  // A drawing that grows stays in view, unless the user has moved it.
  useLayoutEffect(
    () => void (moved.current || graphSize === undefined || fit(SMALLEST_READABLE)),
    [graphSize],
  );
  useEffect(showSelection, [selection]);
  // Until the user moves it, the drawing stays centred as panels open and close.
  useResize(frame, () => {
    if (moved.current) return;
    const { style } = world.current!;
    const from = style.transform;
    fit(Math.min(zoomTransform(frame.current!).k, SMALLEST_READABLE));
    showSelection();
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    world.current!.animate({ transform: [from, style.transform] }, { duration: 180, easing: "ease-out" });
  });

  return (
    <div class="viewport">
      <div
        ref={frame}
        class="viewport-frame dotted"
        role="group"
        aria-label="Canvas"
        onWheel={onWheel}
        onClick={(event) => event.target === frame.current && onBackground()}
        onKeyDown={(event) => event.key === "Escape" && onBackground()}
        onFocusIn={() => bringIntoView(frame.current?.querySelector(":focus-visible"))}
      >
        <div ref={world} class="viewport-world">
          {children}
        </div>
      </div>
      <div class="viewport-controls row">
        <IconButton small icon={Minus} label="Zoom out" onClick={() => scale(1 / 1.2)} />
        <span class="small muted">{percent}</span>
        <IconButton small icon={Plus} label="Zoom in" onClick={() => scale(1.2)} />
        <IconButton small icon={Maximize} label="Fit to view" onClick={() => fit(0.15)} />
      </div>
    </div>
  );
}

/** How far a span must move to lie within another. */
function shift(start: number, end: number, from: number, to: number) {
  return start < from ? from - start + MARGIN : end > to ? to - end - MARGIN : 0;
}

/** Calls `action` once the element's size has settled. */
function useResize(element: RefObject<HTMLElement | null>, action: () => void) {
  const latest = useRef(action);
  latest.current = action;
  useEffect(() => {
    let timer: number;
    const observer = new ResizeObserver(() => {
      clearTimeout(timer);
      timer = setTimeout(() => latest.current(), SETTLE_MS);
    });
    observer.observe(element.current!);
    return () => {
      observer.disconnect();
      clearTimeout(timer);
    };
  }, []);
}
