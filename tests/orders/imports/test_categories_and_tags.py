"""The headers are those of each tool's export, cut short. The rows are invented."""

import pytest

from orders.models import Customer, Product
from orders.sales.text_match import split_categories
from tests.orders.imports.helpers import outcome, table

CATALOGUES = {
    "Shopify": (
        "Handle,Title,Vendor,Product Category,Type,Tags,Option1 Value,Variant SKU,Variant Price",
        "tee,Tee,Acme,Clothing > Tops,Shirts,summer,S,TEE-S,10.00",
        "tee,,,,,,M,TEE-M,10.00",
    ),
    "Shopify's newer layout": (
        "Title,URL handle,Product category,Type,Tags,SKU,Option1 value,Price",
        "Tee,tee,Clothing > Tops,Shirts,summer,TEE-M,M,10.00",
    ),
    "Shopify's older layout": (
        "Handle,Title,Standardized Product Type,Custom Product Type,Variant SKU,Variant Price",
        "tee,Tee,Clothing > Tops,Shirts,TEE-M,10.00",
    ),
    "WooCommerce": (
        "ID,Type,SKU,Name,Regular price,Categories,Tags,Parent",
        '7,variable,TEE,Tee,,"Clothing > Tops, Shirts",summer,',
        "8,simple,MUG,Mug,4.00,Home,,",
        "9,variation,TEE-M,Tee - M,10.00,,,TEE",
    ),
    "WooCommerce, where the parent has no SKU": (
        "ID,Type,SKU,Name,Regular price,Categories,Tags,Parent",
        '7,variable,,Tee,,"Clothing > Tops\\, Shirts",summer,',
        "9,variation,TEE-M,Tee - M,10.00,,,id:7",
    ),
    "WooCommerce, cut down in a spreadsheet": (
        "ID,SKU,Categories,Parent",
        '7.0,TEE,"Clothing > Tops, Shirts",',
        "9.0,TEE-M,,id:7",
    ),
    "Magento": (
        "sku,attribute_set_code,product_type,categories,name,price",
        'TEE-M,Default,simple,"Clothing/Tops,Clothing/Shirts",Tee,10.00',
    ),
    "BigCommerce": (
        "Item Type,Product ID,Product Name,Product Type,Product Code/SKU,Price,Category",
        "Product,7,Tee,P,TEE-M,10.00,Clothing/Tops;Shirts",
    ),
    "Square": (
        "Token,Item Name,Variation Name,SKU,Description,Categories,Price",
        'T1,Tee,M,TEE-M,Soft,"Clothing > Tops, Shirts",10.00',
    ),
}
CUSTOMERS = {
    "Shopify": (
        "Customer ID,Email,Accepts Email Marketing,Total Spent,Total Orders,Note,Tax Exempt,Tags",
        "'7001,ana@example.test,yes,9.00,1,,no,{}",
    ),
    "Shopify's older layout": (
        "First Name,Email,Accepts Marketing,Total Spent,Total Orders,Tags,Note,Tax Exempt",
        "Ana,ana@example.test,yes,9.00,1,{},,no",
    ),
    "WordPress": ("ID,user_login,user_email,roles", "7,ana,ana@example.test,{}"),
    "Magento": ("ID,Name,Email,Group", "7,Ana,ana@example.test,{}"),
    "BigCommerce": ("Customer ID,Email Address,Customer Group", "7,ana@example.test,{}"),
}
MAIL_TOOLS = {
    "Mailchimp": "Email Address,TAGS,MEMBER_RATING,OPTIN_TIME,CONFIRM_TIME",
    "MailerLite": "Subscriber,Groups,Sent,Opens,Clicks,Subscribed",
    "a tool with ids of its own": "Email,Tags,ID,Date Identified",
}
LINES = "order_id,customer_id,placed_at,sku,quantity,unit_price"


def sold(shop):
    (product,) = shop.api().get("metrics/products/", store="A").json()["results"]
    return product


def tags():
    return Customer.objects.get().shop_tags


@pytest.mark.parametrize("tool", CATALOGUES)
def test_a_catalogue_gives_each_variant_its_products_categories(shop, tool):
    shop.load(table(*CATALOGUES[tool]), "products")
    category = Product.objects.get(sku="TEE-M").category
    assert split_categories(category) == ["Clothing", "Tops", "Shirts"]


@pytest.mark.parametrize(
    ("rows", "left"),
    [
        ((CATALOGUES["Shopify"][0], "tee,Tee,Acme,,,summer,M,TEE-M,10.00"), ""),
        (CATALOGUES["WooCommerce"][::3], "Tops"),
        (("sku,stock", "TEE-M,4"), "Tops"),
    ],
)
def test_only_a_file_that_gives_the_categories_can_remove_them(shop, rows, left):
    shop.load(table("sku,category", "TEE-M,Tops"), "products")
    assert shop.load(table(*rows), "products").updated == 1
    assert Product.objects.get().category == left


@pytest.mark.parametrize("tool", CUSTOMERS)
def test_a_shops_customer_export_gives_and_takes_back_a_tag(shop, tool):
    for tag in ("Wholesale", ""):
        shop.load(table(*CUSTOMERS[tool]).format(tag), "customers")
        assert tags() == tag


@pytest.mark.parametrize("tool", MAIL_TOOLS)
def test_a_mail_tools_tags_do_not_replace_the_shops(shop, tool):
    shop.load(table(*CUSTOMERS["Shopify"]).format("Wholesale"), "customers")
    header = MAIL_TOOLS[tool]
    row = "ana@example.test,Spring list,3" + "," * (header.count(",") - 2)
    assert shop.load(table(header, row), "customers").quarantined == 0
    assert tags() == "Wholesale"


def test_the_tags_of_an_order_are_not_its_customers(shop):
    header = "Name,Email,Financial Status,Created at,Total,Tags"
    shop.load(table(header, "#1,ana@example.test,paid,2026-07-01 10:00:00 +0000,5.00,gift"))
    assert tags() == ""
    shop.load(table("email,placed_at,total,Customer Group", "ana@example.test,2026-07-02,5,Staff"))
    assert tags() == "Staff"


def test_an_export_that_is_imported_again_adds_the_categories_of_stored_lines(shop):
    plain = table(LINES, "1,C1,2026-07-01,TEE,1,10.00")
    with_category = table(f"{LINES},Category", "1,C1,2026-07-01,TEE,1,10.00,Tops")
    shop.load(plain)
    assert sold(shop)["categories"] == []
    assert outcome(shop.load(with_category)) == {"updated": 1}
    assert outcome(shop.load(plain)) == {"duplicates": 1}
    assert sold(shop)["categories"] == ["Tops"]


@pytest.mark.parametrize("tool", ["WooCommerce", "WooCommerce, where the parent has no SKU"])
def test_variations_count_as_one_product_under_its_name(shop, tool):
    *rows, medium = CATALOGUES[tool]
    shop.load(table(*rows, medium, medium.replace("M", "L")), "products")
    shop.load(table(LINES, "1,C1,2026-07-01,TEE-M,1,10.00", "2,C1,2026-07-02,TEE-L,1,10.00"))
    tee = sold(shop)
    assert (tee["name"], tee["revenue_minor"], tee["buyers"]) == ("Tee", 2000, 1)
