import { effect } from "@preact/signals";
import { Monitor, Moon, Sun } from "lucide-preact";
import { Menu, MenuItem } from "./menu";
import { remembered } from "./storage";

const THEMES = {
  system: { label: "System", icon: Monitor },
  light: { label: "Light", icon: Sun },
  dark: { label: "Dark", icon: Moon },
};
type Theme = keyof typeof THEMES;

const theme = remembered<Theme>("theme", "system");
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function ThemeMenu() {
  return (
    <Menu variant="ghost" icon={THEMES[theme.value].icon} aria-label="Theme" title="Theme">
      {Object.entries(THEMES).map(([name, { label, icon }]) => (
        <MenuItem
          key={name}
          icon={icon}
          checked={theme.value === name}
          onSelect={() => (theme.value = name as Theme)}
        >
          {label}
        </MenuItem>
      ))}
    </Menu>
  );
}
