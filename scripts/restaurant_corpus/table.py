"""The invented restaurants of the synthetic corpus."""

from random import Random

type Row = dict[str, str]

AREAS = ("Old Town", "Riverside", "Midtown", "Westgate", "Northfield")
PRICE_RANGES = ("cheap", "moderate", "expensive")
NAMES_BY_CUISINE = {
    "Italian": "Roma, Trattoria Luna, Il Faro, Casa Bruna, Osteria Verde, Piccolo Forno, Da Livia",
    "Chinese": "Jade Bridge, Lotus House, Red Lantern, Golden Crane, Bamboo Court, Silk Road Wok",
    "Indian": "Saffron Door, Tandoor Lane, Monsoon, Blue Peacock, Cardamom Room, Little Jaipur",
    "Mexican": "El Nopal, La Milpa, Casa Azul, Dos Soles, Agave Cantina, Taqueria Norte",
    "Japanese": "Sakura Tei, Koi Pond, Umi, Paper Crane, Hinoki, Ramen Kaze",
    "Thai": "Lemongrass, Bangkok Corner, Orchid Boat, Siam Basil, Baan Suan",
    "French": "Chez Odile, Le Petit Pont, Maison Claire, La Cigale, Bistro Marcel",
    "Greek": "Olive Grove, Taverna Naxos, Blue Aegean, Kalimera",
    "Spanish": "La Barca, El Olivo, Bodega Sur, Casa Pilar",
    "American": "Copper Grill, Maple Diner, Smokestack, Prairie Kitchen, Rusty Skillet",
    "Vegetarian": "Green Fork, Wild Sorrel, Beetroot, Sprout Cafe",
}
# Callers also ask for these, so that the NLU learns to find values that no list contains.
UNLISTED_CUISINES = (
    "Turkish",
    "Lebanese",
    "Ethiopian",
    "Peruvian",
    "Polish",
    "Moroccan",
    "Cuban",
    "German",
    "Brazilian",
    "Persian",
    "Irish",
    "Portuguese",
    "Nepalese",
    "Filipino",
    "Swedish",
    "Caribbean",
)
_STREETS = ("Mill", "Bridge", "Market", "Orchard", "Station", "Chapel", "Elm", "Harbor", "Park")


def generate_table(rng: Random) -> list[Row]:
    """Return one row for each restaurant. The phone numbers are in a range kept for fiction."""
    rows: list[Row] = []
    for cuisine, names in NAMES_BY_CUISINE.items():
        areas = rng.sample(AREAS, len(AREAS))
        for index, name in enumerate(names.split(", ")):
            street = f"{rng.choice(_STREETS)} {rng.choice(('Street', 'Road', 'Avenue'))}"
            rows.append(
                {
                    "restaurant_name": name,
                    "cuisine": cuisine,
                    "area": areas[index % len(areas)],
                    "price_range": PRICE_RANGES[(len(rows) + 1) % len(PRICE_RANGES)],
                    "rating": str(rng.randint(36, 49) / 10),
                    "outdoor_seating": rng.choice(("yes", "no")),
                    "address": f"{rng.randint(10, 240)} {street}",
                    "phone_number": f"555-01{len(rows) + 2:02}",
                }
            )
    return rows
