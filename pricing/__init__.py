"""The dated price book, users' price files, and the one cost formula."""

from idlecost.pricing.book import Band, PriceBook
from idlecost.pricing.formula import CATEGORIES, Rates, cost
from idlecost.pricing.load import load_prices
from idlecost.pricing.model_ids import canonical_model

__all__ = ["CATEGORIES", "Band", "PriceBook", "Rates", "canonical_model", "cost", "load_prices"]
