// Prices a batch through the client that openapi-generator generates.

import java.util.List;
import org.openapitools.client.ApiClient;
import org.openapitools.client.api.PricingApi;
import org.openapitools.client.model.*;

public class Price {
    static Item put(String id, double strike) {
        var contract = new Contract().right(Right.PUT).strike(strike).maturity(3.0);
        return new Item().id(id).contract(contract.exercise(ExerciseStyle.AMERICAN));
    }

    public static void main(String[] arguments) throws Exception {
        var key = System.getenv().getOrDefault("SNELL_API_KEY", "none");
        var client = new ApiClient().setRequestInterceptor(call -> call.header("Authorization", "Bearer " + key));
        client.updateBaseUri(System.getenv().getOrDefault("SNELL_URL", "http://127.0.0.1:8080"));

        var market = new Market().rate(0.08).addAssetsItem(new Asset().spot(100.0).volatility(0.2));
        var batch = new BatchRequest().market(market).items(List.of(put("007", 100), put("7", -1)));
        var results = new PricingApi(client).batch(batch).getResults();

        ItemReply good = results.get(0), bad = results.get(1);
        System.out.printf("%s: %.3f; %s: %s%n", good.getId(), good.getResult().getPrice(), bad.getId(), bad.getError().getDetail());
        assert good.getId().equals("007") && Math.abs(good.getResult().getPrice() - 6.932) < 0.01 : "this put is worth 6.932";
        assert bad.getId().equals("7") && bad.getError().getCode() == ErrorCode.INVALID_REQUEST;
    }
}
