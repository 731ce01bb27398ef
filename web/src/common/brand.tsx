import "./brand.css";

export function Brand({ product }: { product: string }) {
  const icon = document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href;
  return (
    <h1 class="brand row">
      <img src={icon} alt="" width={24} height={24} />
      <span>
        Harnest <span class="muted">{product}</span>
      </span>
    </h1>
  );
}
