import type { LucideIcon } from "lucide-preact";

/** Any icon of lucide-preact. Import icons from there by name: the build keeps only those in use. */
export type Icon = LucideIcon;

export type Tone =
  "neutral" | "accent" | "green" | "amber" | "red" | "blue" | "violet" | "teal" | "pink" | "orange";
