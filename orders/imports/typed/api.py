from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from orders.imports.api import ImportSerializer
from orders.imports.typed.orders import NewOrders, import_orders
from orders.sales.api import OrderApi
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code


class WritableOrderApi(OrderApi):
    __doc__ = OrderApi.__doc__

    @extend_schema(request=NewOrders, responses={202: ImportSerializer})
    def create(self, request: Request) -> Response:
        """Adds or updates orders through an import, whose report tells what became of them."""
        self.actor.require(Role.OPERATOR)
        new = self.body(NewOrders)
        source = import_orders(actor=self.actor, store=store_by_code(new.store), orders=new.orders)
        return Response(ImportSerializer(source).data, 202)
