"""The people, systems and customers that the filler is about. No task's facts use these names."""

from __future__ import annotations


def _listed(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(","))


FIRST_NAMES = _listed("""
    Adaeze, Anjali, Bartosz, Bogdan, Chidi, Csaba, Daisuke, Dimitra, Eilidh, Emeka, Farhad,
    Fumiko, Giedre, Gustavo, Haruto, Hyejin, Ifeoma, Ilkka, Jorrit, Jiayi, Kwabena, Ksenia,
    Lakshmi, Lorcan, Mehmet, Mirela, Naveen, Ngozi, Oksana, Olumide, Paavo, Pooja, Radek, Roisin,
    Sandeep, Seung, Tendai, Thiago, Ulrike, Vikram, Wanjiru, Wojtek, Xiomara, Yaw, Zeynep
""")
SURNAMES = _listed("""
    Abiodun, Achterberg, Balogun, Bergqvist, Castellanos, Chaudhry, Dlamini, Dvorak, Eriksen,
    Esposito, Farouk, Fujimoto, Gallagher, Grabowski, Haddad, Hoang, Iyengar, Jankowski, Kariuki,
    Kovalenko, Laurent, Lindqvist, Mahlangu, Matsuda, Navarro, Nwosu, Obradovic, Ozturk, Pellegrini,
    Quiroga, Rahimi, Rautio, Sandoval, Szabo, Takeda, Uzoma, Vasquez, Verhoeven, Wieczorek, Yilmaz
""")
WORDS = {
    "service": _listed("""
        checkout-api, billing-worker, search-indexer, auth-proxy, invoice-renderer, ledger-sync,
        email-relay, media-resizer, pricing-engine, order-router, tax-calculator, session-store,
        webhook-dispatcher, report-builder, inventory-feed, fraud-screen, export-runner,
        catalog-api, payout-scheduler, audit-trail, usage-meter, refund-handler, profile-api,
        shipping-quotes, consent-manager, notification-hub, forecast-batch, address-lookup
    """),
    "dependency": _listed("""
        the message broker, the primary database, the object store, the edge proxy, the job queue,
        the metrics pipeline, the identity provider, the analytics warehouse, the service mesh
    """),
    "team": _listed("""
        Platform, Payments, Reliability, Data Engineering, Developer Tools, Growth, Integrations,
        Storage, Networking, Compliance, Mobile, Customer Operations, Fulfilment, Observability
    """),
    "region": _listed("eu-west, eu-central, us-east, us-west, ap-south, ap-northeast, sa-east"),
    "customer": _listed("""
        Altavia Freight, Brightmoor Retail, Corvane Health, Dunmarrow Foods, Elmstrand Insurance,
        Fenwright Logistics, Galdera Energy, Hexley Media, Istrana Travel, Jovanta Labs,
        Kelmscot Supplies, Lumora Telecom, Marnix Leasing, Norvale Clinics, Ostrava Metals,
        Pendrell Legal, Quillon Software, Rivanna Utilities, Solvard Textiles, Tessaly Hotels
    """),
    "vendor": _listed("""
        Arcwell, Bytehaven, Cloudmere, Datastrand, Evernode, Fluxgate, Gridlane, Hostara
    """),
    "signal": _listed("""
        error rate, tail latency, queue depth, retry volume, timeout count, failed request ratio
    """),
    "period": _listed("""
        this sprint, next sprint, before the release freeze, by the end of the month,
        before the quarterly review, within two weeks, ahead of the next audit
    """),
    "severity": _listed("SEV-1, SEV-2, SEV-2, SEV-3, SEV-3"),
    "priority": _listed("low, normal, normal, high, urgent"),
    "plan": _listed("Starter, Standard, Business, Enterprise"),
}
