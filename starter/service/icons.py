"""Icons for the providers and machine drivers that bring none of their own."""

from boatyard.registry import PluginKind, Report

_STACK = '<rect x="5" y="5" width="14" height="6" rx="1.5"/>'
_RACK = f'{_STACK}<rect x="5" y="13" width="14" height="6" rx="1.5"/><path d="M8 8h0M8 16h0"/>'
_LAPTOP = '<rect x="6" y="6.5" width="12" height="8.5" rx="1.2"/><path d="M4.5 18h15"/>'
_BOAT = '<path d="M5 14.5h14l-2.5 4h-9zM12 14.5V5l5 6.5h-5"/>'
DRAWINGS = {
    (PluginKind.PROVIDER, "local"): ("#0f766e", _LAPTOP),
    (PluginKind.PROVIDER, "imported"): (
        "#64748b",
        '<path d="M12 5v9M8.5 10.5 12 14l3.5-3.5M5.5 14v4.5h13V14"/>',
    ),
    (PluginKind.PROVIDER, "kubeadm"): (
        "#3b5bdb",
        '<circle cx="12" cy="7" r="2"/><path d="M12 9v10M9 12h6M6 14c0 3 3 5 6 5s6-2 6-5"/>',
    ),
    (PluginKind.PROVIDER, "rke2"): (
        "#15803d",
        '<path d="M12 4.5l6 2.5v5c0 3.5-2.5 6-6 7.5-3.5-1.5-6-4-6-7.5V7z"/>'
        '<path d="M9.5 12l2 2 3-4"/>',
    ),
    (PluginKind.PROVIDER, "k3s"): ("#b45309", _BOAT),
    (PluginKind.DRIVER, "local"): ("#0f766e", _LAPTOP),
    (PluginKind.DRIVER, "ssh"): ("#475569", '<path d="M6.5 8l4 4-4 4M13 16.5h4.5"/>'),
    (PluginKind.DRIVER, "ec2"): (
        "#c2410c",
        '<rect x="7.5" y="7.5" width="9" height="9" rx="1"/>'
        '<path d="M10 5v2M14 5v2M10 17v2M14 17v2M5 10h2M5 14h2M17 10h2M17 14h2"/>',
    ),
    (PluginKind.DRIVER, "azure"): (
        "#0369a1",
        '<path d="M8.5 17a3.5 3.5 0 0 1-.5-7 4.5 4.5 0 0 1 8.5 1 3 3 0 0 1-.5 6z"/>',
    ),
    (PluginKind.DRIVER, "digitalocean"): (
        "#2563eb",
        '<path d="M5 8.5q1.75-2 3.5 0t3.5 0 3.5 0 3.5 0M5 12.5q1.75-2 3.5 0t3.5 0 '
        '3.5 0 3.5 0M5 16.5q1.75-2 3.5 0t3.5 0 3.5 0 3.5 0"/>',
    ),
    (PluginKind.DRIVER, "vsphere"): (
        "#4d7c0f",
        '<path d="M12 5l7 3.5-7 3.5-7-3.5zM5 12l7 3.5 7-3.5M5 15.5l7 3.5 7-3.5"/>',
    ),
    (PluginKind.DRIVER, "harvester"): (
        "#047857",
        '<path d="M12 19v-8M12 14c-4 0-6-2-6-5.5 4 0 6 2 6 5.5zM12 11c0-3.5 2-5.5 6-5.5 '
        '0 3.5-2 5.5-6 5.5z"/>',
    ),
    (PluginKind.DRIVER, "docker-machine"): (
        "#6d28d9",
        '<path d="M9.5 5v3.5M14.5 5v3.5M7 8.5h10V11a5 5 0 0 1-10 0zM12 16v3"/>',
    ),
}
PLAIN = {PluginKind.PROVIDER: ("#64748b", _BOAT), PluginKind.DRIVER: ("#64748b", _RACK)}


def icon_of(report: Report) -> str:
    """An SVG document."""
    if isinstance(own := getattr(report.loaded, "icon", None), str) and own:
        return own
    kind = report.plugin.kind
    colour, drawing = DRAWINGS.get((kind, report.plugin.name), PLAIN[kind])
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
        f'<rect width="24" height="24" rx="5" fill="{colour}"/><g fill="none" stroke="#fff" '
        f'stroke-width="1.5" stroke-linecap="round" stroke-linejoin="round">{drawing}</g></svg>'
    )
