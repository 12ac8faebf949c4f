from orders.models import Product
from tests.orders.imports.helpers import outcome, table

HEAD = "sku,product_id,product,variant,price,stock"
TEE = table(HEAD, "TEE-M,p1,Tee,M,25.00,4")


def test_a_product_is_created_then_updated_and_keeps_what_the_file_leaves_out(shop):
    assert outcome(shop.load(TEE, "products")) == {"accepted": 1}
    assert outcome(shop.load(TEE, "products")) == {"duplicates": 1}
    assert outcome(shop.load(table("sku,stock", "TEE-M,0"), "products")) == {"updated": 1}
    names = ("external_id", "name", "variant", "price_minor", "stock")
    assert Product.objects.values_list(*names).get() == ("p1", "Tee", "M", 2500, 0)


def test_each_store_has_its_own_products(shop):
    shop.load(TEE, "products")
    assert outcome(shop.load(TEE, "products", "B")) == {"accepted": 1}


def test_bad_product_rows_are_quarantined(shop):
    rows = ["A,p,Tee,M,1.00,1", "A,p,Tee,M,1.00,1", "A,p,Tee,M,2.00,1", ",p,Tee,L,1.00,1"]
    rows += ["B,p,Tee,S,-1.00,1", "C,p,Tee,S,1.00,1.5"]
    assert outcome(shop.load(table(HEAD, *rows), "products")) == {
        "accepted": 1,
        "duplicates": 1,
        "conflicting_duplicate": 1,
        "missing_sku": 1,
        "negative_amount": 1,
        "invalid_amount": 1,
    }
    assert Product.objects.values_list("sku", "price_minor").get() == ("A", 100)
