import { useLayoutEffect, useRef } from "preact/hooks";
import type { Conversation } from "../state/conversation";
import { TurnView } from "./turn";
import "./chat.css";

const NEAR_THE_END = 80;

/** It follows the answer, unless the reader has scrolled back. */
export function Thread({ chat }: { chat: Conversation }) {
  const turns = chat.turns.value;
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const follow = () => following.current && scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  useLayoutEffect(() => {
    following.current = true;
    follow();
  }, [chat, turns.length]);
  useLayoutEffect(() => {
    const watcher = new ResizeObserver(() => chat.running.value && follow());
    watcher.observe(scroller.current!.firstElementChild!);
    const frame = new ResizeObserver(follow);
    frame.observe(scroller.current!);
    return () => [watcher, frame].forEach((each) => each.disconnect());
  }, [chat]);
  useLayoutEffect(() => void follow(), [turns]);
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = scroller.current!;
    following.current = scrollHeight - scrollTop - clientHeight < NEAR_THE_END;
  };
  return (
    <div ref={scroller} class="scrolling" onScroll={onScroll}>
      <div class="thread stack" role="log" aria-label="Conversation" aria-busy={chat.running.value}>
        {turns.map((turn, index) => (
          <TurnView
            key={`${chat.id.value}/${index}`}
            chat={chat}
            turn={turn}
            index={index}
            isLast={index === turns.length - 1}
          />
        ))}
      </div>
    </div>
  );
}
